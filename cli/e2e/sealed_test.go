package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/cli/internal/sandbox/guarantee"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
)

// declaring adds top-level keys to a source's zarf.yaml, and returns the source.
func (e *env) declaring(source, keys string) string {
	file := filepath.Join(source, "zarf.yaml")
	text, err := os.ReadFile(file)
	require.NoError(e, err)
	require.NoError(e, os.WriteFile(file, append(text, keys+"\n"...), 0o600))
	return source
}

// packageSecrets are those that deployWithSecrets puts in a definition. Its onRemove writes down the first five.
var packageSecrets = []string{"cr3ate-set-0ne", "ss0-in-the-env", "l1cense-value", "bear3r-in-cmd", "url-passw0rd", "d3fault-value"}

func (e *env) deployWithSecrets(value string) {
	one := config("one", value).withOnRemove(`{before: [{env: [SSO_SECRET=ss0-in-the-env],
      cmd: 'echo ###ZARF_PKG_TMPL_API_TOKEN### $SSO_SECRET $ZARF_CONST_LICENSE_KEY "Bearer bear3r-in-cmd" https://ann:url-passw0rd@sso | tee -a notes'}]}`)
	one.onDeploy = `{before: [{cmd: 'echo pr1nted-by-it | tr 1 7; true "Bearer bear3r-in-cmd"', env: [SSO_SECRET=ss0-in-the-env]}]}`
	source := e.declaring(e.shop(one),
		"constants: [{name: LICENSE_KEY, value: l1cense-value}]\nvariables: [{name: DB_PASSWORD, default: d3fault-value}]")
	e.ok("deploy", source, "--create-set", "API_TOKEN=cr3ate-set-0ne", "--message", "from https://ann:mess4ge-word@git.example")
}

// expectNoSecretInHome looks at the export and at every file, the folded state included.
func (e *env) expectNoSecretInHome() {
	e.awaitNoDaemon()
	all := e.export()
	assert.Contains(e, all, events.Mask)
	for _, secret := range append(slices.Clone(packageSecrets), "pr7nted-by-it", "mess4ge-word") {
		assert.False(e, strings.Contains(all+string(e.ledgerFile()), secret), "%s got out", secret)
	}
}

func (e *env) expectWholeRemoval() {
	e.ok("remove", "shop", "--yes")
	for _, secret := range packageSecrets[:5] {
		assert.Contains(e, strings.Join(e.notes(), " "), secret)
	}
	e.expectNoSecretInHome()
}

func TestDefinitionsSecretsAreInTheClusterAndInNoLedger(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	e.deployWithSecrets("1")
	e.deployWithSecrets("2")
	e.expectNoSecretInHome()
	whole := e.secret()
	for _, secret := range packageSecrets {
		assert.Contains(t, string(whole.Data["data"]), secret, "Zarf runs onRemove from there")
	}

	e.kubectl("delete", "-n", e.state, "secret/zarf-package-shop")
	e.ok("rebuild")
	assert.Equal(t, whole.Data, e.secret().Data)

	fresh := e.otherMachine().withoutDaemon()
	fresh.ok("list", "--refresh")
	fresh.expectNoSecretInHome()
	fresh.ok("rollback", "shop", "--yes")
	assert.Equal(t, "1", e.value("one"))
	fresh.expectWholeRemoval()
}

func TestLedgerWithoutItsKeyTakesTheWholeTextFromTheCluster(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	e.deployWithSecrets("1")
	e.deployWithSecrets("2")
	whole := e.secret()

	restored := e.otherMachine().withoutDaemon()
	restored.ok("ledger", "restore", e.write("export.jsonl", e.export()))
	restored.ok("rebuild")
	assert.Equal(t, whole.Data, e.secret().Data)
	restored.ok("rollback", "shop", "--to", "1", "--yes")
	assert.NotContains(t, string(e.secret().Data["data"]), events.Mask)
	restored.expectWholeRemoval()
}

func TestMaskedCommandNeverRuns(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	e.deployWithSecrets("1")
	key, whole := filepath.Join(e.home, "digest.key"), e.secret()
	require.NoError(t, os.Rename(key, key+".lost"))
	e.kubectl("delete", "-n", e.state, "secret/zarf-package-shop")

	assert.Contains(t, e.exits(2, "remove", "shop", "--yes").stderr, "restore digest.key")
	assert.NotContains(t, string(e.secret().Data["data"]), "tee -a notes", "nor does Zarf find it")
	assert.Contains(t, e.otherMachine().exits(2, "remove", "shop", "--yes", "--no-daemon").stderr, "secrets masked")
	assert.Equal(t, "1", e.value("one"))

	require.NoError(t, os.Rename(key+".lost", key))
	e.ok("rebuild")
	assert.Equal(t, whole.Data["data"], e.secret().Data["data"])
	e.expectWholeRemoval()
}

func TestWhatZarfRecordedIsAdoptedMaskedAndRunWhole(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	e.ok("deploy", e.shop(config("one", "1")))
	e.writeAsZarf(strings.Replace(zarfsRecord, `"components": [{"name": "one"}`, `"constants": [{"name": "LICENSE_KEY", "value": "l1cense-value"}],
      "components": [{"name": "one", "actions": {"onRemove": {"before": [{"env": ["SSO_SECRET=ss0-in-the-env"],
        "cmd": "echo $SSO_SECRET $ZARF_CONST_LICENSE_KEY https://ann:url-passw0rd@sso >> notes"}]}}}`, 1))
	e.ok("list", "--refresh")
	e.ok("remove", "shop", "--yes")
	assert.Equal(t, []string{"ss0-in-the-env", "l1cense-value", "https://ann:url-passw0rd@sso"}, e.notes())
	e.expectNoSecretInHome()
}

func TestDeployKnowsItsSecretsInTheRecordThatItAdopts(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	e.ok("deploy", e.shop(config("one", "1")))
	e.writeAsZarf(strings.Replace(zarfsRecord, `"components": [{"name": "one"}`,
		`"components": [{"name": "one", "actions": {"onDeploy": {"before": [{"cmd": "register cr3ate-set-0ne"}]}}}`, 1))
	fresh := e.otherMachine().withoutDaemon()
	fresh.deployWithSecrets("2")
	assert.Contains(t, fresh.export(), "register "+events.Mask)
	fresh.expectNoSecretInHome()
}

// recordWhole appends an operation as an earlier version wrote it, with a password in its message.
func (e *env) recordWhole(finished events.OperationFinished) {
	past := e.history()
	start := past[slices.IndexFunc(past, func(event events.Event) bool { return event.Type == events.TypeOperationStarted })]
	home, err := operation.OpenHome(e.Context(), e.home)
	require.NoError(e, err)
	start.Operation, start.Data = "earlier", append([]byte(`{"message":"from https://ann:0ld-word@git.example",`), start.Data[1:]...)
	end, err := events.New(start.Key, start.Operation, start.Actor, finished)
	require.NoError(e, err)
	_, err = home.Ledger.Append(e.Context(), func(*ledger.View) ([]events.Event, error) { return []events.Event{start, end}, nil })
	require.NoError(e, err)
}

func TestHistoryMasksWhatWasRecordedWhole(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	e.ok("deploy", e.shop(config("one", "1")))
	e.recordWhole(events.OperationFinished{Outcome: events.Succeeded})
	e.ok("deploy", e.shop(config("one", "2"))) // which brings the cluster and the mirror up to date

	for _, args := range [][]string{{"history"}, {"history", "-o", "html"}, {"history", "-o", "csv"}, {"log"}} {
		assert.NotContains(t, e.ok(args...).stdout, "0ld-word", args)
	}
	assert.Contains(t, e.export(), "0ld-word")
}

func TestFailureThatWasRecordedWholeIsShownMasked(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	e.ok("deploy", e.shop(config("one", "1")))
	const command = "login --password 0ld-word"
	e.recordWhole(events.OperationFinished{Outcome: events.Failed, Reason: events.ReasonActionFailed, Message: command, Manual: []string{command}})
	expectMasked := func(args ...string) {
		shown := e.ok(args...)
		assert.Contains(t, shown.stdout, "login --password "+events.Mask, args)
		assert.NotContains(t, shown.stdout+shown.stderr, "0ld-word", args)
	}

	expectMasked("status", "shop")
	expectMasked("status", "shop", "-o", "json")
	expectMasked("list", "-o", "json")
	expectMasked("failed", "-o", "json")
	expectMasked("history", "-o", "html")
	e.ok("deploy", e.shop(config("one", "2")))
	expectMasked("failed", "--all")
}

func TestCheckerFindsWhatAScreenWouldMask(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	e.deployWithSecrets("1")
	defining := func(c events.ComponentDefinition) events.Payload {
		return events.GenerationsAdopted{Generations: []events.Generation{{Definition: events.Definition{Components: []events.ComponentDefinition{c}}}}}
	}
	for want, planted := range map[string]events.Payload{
		"cr3ate-set-0ne":  events.RecoveryBlocked{Message: "cr3ate-set-0ne"},
		"never-masked":    defining(events.ComponentDefinition{Spec: []byte(`{"env":["API_TOKEN=never-masked"]}`)}),
		"values unsealed": defining(events.ComponentDefinition{Removal: &events.RemovalInputs{Variables: map[string]string{"SITE": "blue"}}}),
		"which succeeded": events.StepFinished{Outcome: events.Succeeded, Output: "done"},
	} {
		evidence := e.evidence()
		editableEvidence{evidence, e}.add("", planted)
		assert.True(t, slices.ContainsFunc(guarantee.Check(evidence), func(v guarantee.Violation) bool {
			return v.Guarantee == guarantee.NoSecrets && strings.Contains(v.Detail, want)
		}), want)
	}
}
