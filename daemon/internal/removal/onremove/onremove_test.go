package onremove_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/internal/removal/onremove"
	"github.com/decklog/decklog/daemon/scope"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// source returns a package whose component web has one onRemove action.
func source(t *testing.T, a events.Action) *spec.Package {
	text, err := json.Marshal(map[string]events.Actions{"actions": {OnRemove: events.ActionSet{Before: []events.Action{a}}}})
	require.NoError(t, err)
	return &spec.Package{
		Definition: events.Definition{
			Package:    map[string]json.RawMessage{"constants": []byte(`[{"name":"APP","value":"shop"}]`), "variables": []byte(`[{"name":"SITE","default":"red"}]`)},
			Components: []events.ComponentDefinition{{Name: "web", Spec: text}},
		},
		Components: []spec.Component{{Name: "web", Selected: true, OnDeploy: events.ActionSet{After: []events.Action{
			{SetVariables: []events.SetVariable{{Name: "LATER"}}, SetValues: []events.SetValue{{Key: ".later"}}},
		}}}},
		Scope: scope.Scope{
			Constants: map[string]scope.Variable{"APP": {Value: "shop"}},
			Variables: map[string]scope.Variable{
				"SITE": {Value: "blue"}, "EMPTY": {}, "WORD": {Value: "hunter2", Sensitive: true}, "LATER": {Value: "early"}, "API_TOKEN": {Value: "t0ken"},
			},
			Values:  scope.Values{"db": scope.Values{"name": "orders", "password": "swordfish"}, "later": "early"},
			Package: scope.Values{"Metadata": scope.Values{"Name": "store"}},
		},
	}
}

func deployed(t *testing.T, over *projector.Package, pkg *spec.Package) *projector.Package {
	definition, err := onremove.Record(over, pkg)
	require.NoError(t, err)
	generation := over.Generation + 1
	web := events.Component{Name: "web", Status: events.StatusSucceeded, Generation: generation}
	return &projector.Package{Definition: definition, Record: events.Record{Generation: generation, Components: []events.Component{web}}}
}

// prepared returns the command as it would be run, with its environment's values in it, or the refusal.
func prepared(t *testing.T, p *projector.Package, given onremove.Given) string {
	a := p.Definition.Component("web").OnRemove()[0]
	given.State = func() ([]byte, error) { return nil, nil }
	ready, err := onremove.Prepare(p, []events.Step{{StepRef: events.StepRef{ID: "step", Component: "web"}, Action: &a}}, given)
	if err != nil {
		require.ErrorAs(t, err, new(*onremove.Refusal))
		return err.Error()
	}
	shown := onremove.ForConsent(ready.Actions["step"], ready.Scopes["web"])
	text := shown.Title()
	for _, entry := range shown.Env {
		text += " | " + entry
	}
	return text
}

func TestActionGetsWhatItsDeployHadOrIsRefused(t *testing.T) {
	cmd := func(text string) events.Action { return events.Action{Cmd: text} }
	template := func(text string) events.Action { return events.Action{Cmd: text, Template: true} }
	set := func(name, value string) onremove.Given {
		return onremove.Given{Variables: map[string]string{name: value}}
	}
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "clean"), []byte("#!/bin/sh\nrm -r data/$ZARF_VAR_WORD\n"), 0o600))

	for _, c := range []struct {
		action events.Action
		given  onremove.Given
		want   string
	}{
		{action: cmd("rm $ZARF_CONST_APP/${ZARF_VAR_SITE}"), want: "| ZARF_CONST_APP=shop | ZARF_VAR_SITE=blue"},
		{action: cmd("printenv TF_VAR_site"), given: onremove.Given{Variables: map[string]string{"WORD": "", "LATER": "", "API_TOKEN": ""}}, want: "| TF_VAR_site=blue"},
		{action: cmd("rm $ZARF_VAR_API_TOKEN"), want: "| ZARF_VAR_API_TOKEN=t0ken"},
		{action: cmd("rm ###ZARF_CONST_APP###/###ZARF_VAR_SITE###"), want: "rm shop/blue"},
		{action: template(`rm {{ .Constants.APP }}/{{ index .Variables "SITE" }}/{{ .Values.db.name }}/{{ .Pkg.Metadata.Name }}`), want: "rm shop/blue/orders/store"},
		{action: events.Action{Wait: &events.Wait{Cluster: &events.ClusterWait{Kind: "pod", Name: "$ZARF_VAR_SITE"}}}, want: "wait for pod blue"},
		{action: cmd("rm ${ZARF_VAR_EMPTY:-none} ${ZARF_VAR_NEVER-none}"), want: "rm ${"},
		{action: cmd(`[ -z "$ZARF_VAR_EMPTY" ] || rm $ZARF_VAR_EMPTY`), want: "[ -z"},
		{action: cmd("# not $ZARF_VAR_WORD\nexport TF_VAR_own=1; echo $TF_VAR_own $ZARF_CONFIG"), want: "# not"},
		{action: events.Action{Cmd: "rm $ZARF_VAR_OWN", Env: []string{"ZARF_VAR_OWN=1"}}, want: "rm $ZARF_VAR_OWN |"},

		{action: cmd("rm $ZARF_VAR_WORD"), want: "step names the variable WORD, which is not on record; give --set WORD=VALUE"},
		{action: cmd("rm ${ZARF_VAR_WORD:-all}"), want: "give --set WORD="},
		{action: cmd("rm $ZARF_VAR_LATER"), want: "give --set LATER="},
		{action: cmd("rm $TF_VAR_word"), want: "give --set WORD="},
		{action: cmd("rm $ZARF_VAR_EMPTY"), want: "EMPTY, which had no value in the deploy"},
		{action: events.Action{Cmd: "rm $ZARF_VAR_EMPTY", Env: []string{"ZARF_VAR_EMPTY=overridden"}}, want: "give --set EMPTY="},
		{action: cmd("ZARF_VAR_NEVER=1 rm $ZARF_VAR_NEVER"), want: "give --set NEVER="},
		{action: cmd("rm $ZARF_CONST_TYPO"), want: "set ZARF_CONST_TYPO in the environment"},
		{action: cmd("rm $ZARF_REGISTRY"), want: "names ZARF_REGISTRY"},
		{action: cmd("./clean"), given: onremove.Given{Dir: dir}, want: "give --set WORD="},
		{action: events.Action{Cmd: "rm -r .", Dir: new("data/###ZARF_VAR_WORD###")}, want: "give --set WORD="},
		{action: events.Action{Wait: &events.Wait{Cluster: &events.ClusterWait{Kind: "pod", Name: "$ZARF_VAR_WORD"}}}, want: "give --set WORD="},
		{action: template("rm {{ .Variables.EMPTY }}"), want: "give --set EMPTY="},
		{action: template("rm {{ .Values.later }}"), want: "--set-values"},
		{action: template(`rm {{ index .Values "none" }}`), want: "names something unset"},

		{cmd("rm $ZARF_VAR_SITE"), set("SITE", "green"), "| ZARF_VAR_SITE=green"},
		{cmd("rm $ZARF_VAR_WORD"), set("WORD", "hunter2"), "| ZARF_VAR_WORD=[redacted]"},
		{cmd("rm $ZARF_VAR_EMPTY."), set("EMPTY", ""), "rm $ZARF_VAR_EMPTY."},
		{cmd("rm $ZARF_VAR_SITE $ZARF_CONST_NEW"), onremove.Given{Env: []string{"ZARF_VAR_SITE=stray", "ZARF_CONST_NEW=1"}}, "| ZARF_VAR_SITE=blue | ZARF_CONST_NEW=1"},
		{template("rm {{ .Values.later }}"), onremove.Given{Values: scope.Values{"later": "now"}}, "rm now"},
	} {
		assert.Contains(t, prepared(t, deployed(t, &projector.Package{}, source(t, c.action)), c.given), c.want, c.action.Title())
	}
}

func TestRecordHoldsNoSecretThatNoActionNames(t *testing.T) {
	p := deployed(t, &projector.Package{}, source(t, events.Action{Cmd: "rm {{ .Values.db.name }} $ZARF_VAR_WORD", Template: true}))
	assert.Equal(t, &events.RemovalInputs{
		Verbatim: true, Complete: true, Constants: map[string]string{"APP": "shop"}, Variables: map[string]string{"SITE": "blue", "EMPTY": ""},
		Withheld: []string{"API_TOKEN", "LATER", "WORD"}, Values: []byte(`{"db":{"name":"orders"}}`),
	}, p.Definition.Components[0].Removal)
}

func TestComponentThatIsLeftAloneKeepsItsInputs(t *testing.T) {
	a := events.Action{Cmd: "rm $ZARF_CONST_APP/$ZARF_VAR_SITE"}
	next := source(t, a)
	next.Components[0].Selected = false
	next.Scope.Variables["SITE"], next.Scope.Constants["APP"] = scope.Variable{Value: "red"}, scope.Variable{Value: "renamed"}
	p := deployed(t, deployed(t, &projector.Package{}, source(t, a)), next)
	assert.Contains(t, prepared(t, p, onremove.Given{}), "| ZARF_CONST_APP=shop | ZARF_VAR_SITE=blue")
}

func TestValueThatAnUnfinishedDeployChangedIsUnset(t *testing.T) {
	a := events.Action{Cmd: "rm $ZARF_CONST_APP/${ZARF_VAR_SITE:-all}"}
	first := deployed(t, &projector.Package{}, source(t, a))
	failed := func(p *projector.Package) *projector.Package {
		p.Components[0].Status = events.StatusFailed
		return p
	}
	assert.Contains(t, prepared(t, failed(deployed(t, first, source(t, a))), onremove.Given{}), "SITE=blue", "it changed nothing")

	byDefault := source(t, a)
	byDefault.Scope.Variables["SITE"] = scope.Variable{Value: "red"}
	const refusal = "step names the variable SITE, which an unfinished deploy gave another value; give --set SITE=VALUE"
	second := failed(deployed(t, first, byDefault))
	assert.Equal(t, refusal, prepared(t, second, onremove.Given{}))
	assert.Equal(t, refusal, prepared(t, failed(deployed(t, second, byDefault)), onremove.Given{}), "nor did the next")
	assert.Contains(t, prepared(t, deployed(t, second, byDefault), onremove.Given{}), "SITE=red")

	second.Components = first.Components
	assert.Equal(t, refusal, prepared(t, second, onremove.Given{}), "it never reached the component")
	second.Good = []projector.Generation{{Number: 2}}
	assert.Contains(t, prepared(t, failed(second), onremove.Given{}), "SITE=red", "only a removal has failed")
}

func TestRecordWithoutInputs(t *testing.T) {
	for _, c := range []struct {
		cmd             string
		sealed, dropped bool
		given           onremove.Given
		want            string
	}{
		{cmd: "rm $ZARF_CONST_APP", want: "| ZARF_CONST_APP=shop"},
		{cmd: "rm $ZARF_CONST_APP", dropped: true, want: "the constant APP, which is not on record"},
		{cmd: "rm $ZARF_VAR_SITE", want: "give --set SITE="},
		{cmd: "rm ${ZARF_VAR_SITE:-red}", want: "give --set SITE="},
		{cmd: "curl api?token=REDACTED", given: onremove.Given{AsRecorded: true}, want: "a credential cut out"},
		{cmd: "curl https://api", want: "give --as-recorded"},
		{cmd: "curl https://api", given: onremove.Given{AsRecorded: true}, want: "curl https://api"},
		{cmd: "curl https://ci:$WORD@api", want: "curl https://ci"},
		{cmd: "curl https://api", sealed: true, want: "curl https://api"},
		{cmd: "curl -u ann:[redacted]", sealed: true, given: onremove.Given{AsRecorded: true}, want: "lacks the key"},
	} {
		p := &projector.Package{Definition: source(t, events.Action{Cmd: c.cmd}).Definition}
		p.Components = []events.Component{{Name: "web", Dropped: c.dropped}}
		if c.sealed {
			p.Definition.Components[0].Sealed = "key:text"
			p.Definition.Components[0].Removal = &events.RemovalInputs{Verbatim: true}
		}
		assert.Contains(t, prepared(t, p, c.given), c.want, c.cmd)

		// A later definition changes nothing of that.
		onremove.PinConstants(p)
		p.Definition.Package["constants"] = []byte(`[{"name":"APP","value":"renamed"}]`)
		assert.Contains(t, prepared(t, p, c.given), c.want, c.cmd)
	}
}

func TestProgramIsRefusedWithoutEveryVariableThatTheDeployMayHaveHad(t *testing.T) {
	all := map[string]string{"WORD": "hunter2", "LATER": "", "API_TOKEN": "t0ken"}
	for _, cmd := range []string{"cd scripts && ./inner.sh", "./outer.sh", "python3 clean.py", "make clean"} {
		pkg := source(t, events.Action{Cmd: cmd})
		p := deployed(t, &projector.Package{}, pkg)
		refusal := prepared(t, p, onremove.Given{Env: []string{"ZARF_VAR_WORD="}})
		for name := range all {
			assert.Contains(t, refusal, "step starts a program that may read the variable "+name+", which is not on record; give --set "+name+"=VALUE, or --set "+name+"= if")
		}
		assert.NotRegexp(t, "SITE|EMPTY|APP", refusal)
		assert.Equal(t, cmd, prepared(t, p, onremove.Given{Variables: all}))
		assert.Equal(t, cmd, prepared(t, p, onremove.Given{Deploying: all}))

		earlier := &projector.Package{Definition: pkg.Definition, Record: p.Record}
		assert.Contains(t, prepared(t, earlier, onremove.Given{}), "give --set SITE=VALUE")
		assert.Equal(t, cmd, prepared(t, earlier, onremove.Given{Variables: map[string]string{"SITE": "blue"}}))

		pkg.Scope.Constants["APP"] = scope.Variable{Value: "renamed"}
		failed := deployed(t, p, pkg)
		failed.Components[0].Status = events.StatusFailed
		assert.Contains(t, prepared(t, failed, onremove.Given{Variables: all}), "may read the constant APP, which an unfinished deploy gave")
	}
}

func TestPruneTakesFromItsDeployOnlyWhatTheRecordLacks(t *testing.T) {
	p := deployed(t, &projector.Package{}, source(t, events.Action{Cmd: "rm $ZARF_VAR_SITE/$ZARF_VAR_EMPTY"}))
	assert.Contains(t, prepared(t, p, onremove.Given{Deploying: map[string]string{"SITE": "new", "EMPTY": "new"}}), "| ZARF_VAR_SITE=blue | ZARF_VAR_EMPTY=new")
}

func TestMisspeltVariableIsRefused(t *testing.T) {
	p := deployed(t, &projector.Package{}, source(t, events.Action{Cmd: "rm $ZARF_VAR_DIR $ZARF_VAR_SITES"}))
	for name, meant := range map[string]string{"DRI": "DIR", "STIE": "SITE", "WROD": "WORD", "API_TOKAN": "API_TOKEN", "ZARF_VAR_SITE": "SITE"} {
		assert.ErrorContains(t, onremove.CheckNames(p, map[string]string{name: "a"}), `has no such variable; did you mean "`+meant+`"?`)
	}
	for _, given := range []map[string]string{{"SITE": "a"}, {"SITES": "a"}, {"UNHEARD_OF": "a"}, {"WORDS": "a", "WORD": "a"}} {
		assert.NoError(t, onremove.CheckNames(p, given), given)
	}
}
