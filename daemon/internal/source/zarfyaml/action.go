package zarfyaml

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/decklog/decklog/daemon/internal/source/diag"
	"github.com/decklog/decklog/events"
)

// All lists the actions of deploys and removals. The copies share their waits with the originals.
func (a Actions) All() []Action { return slices.Concat(a.OnDeploy.All(), a.OnRemove.All()) }

// All lists the actions of the set.
func (s ActionSet) All() []Action { return slices.Concat(s.Before, s.After, s.OnSuccess, s.OnFailure) }

// DirOf returns the dir of one of the set's actions.
func (s ActionSet) DirOf(a Action) string {
	if a.Dir != nil {
		return *a.Dir
	}
	return s.Defaults.Dir
}

// DeclaredActions returns a component's actions in their recorded form, but with
// the credentials in their URLs.
func (c Component) DeclaredActions() (events.Actions, error) {
	text, err := json.Marshal(c)
	if err != nil {
		return events.Actions{}, err
	}
	return events.ComponentDefinition{Name: c.Name, Spec: text}.Actions()
}

func checkActions(errs *diag.Errors, all Actions) {
	for _, a := range all.All() {
		checkAction(errs, a)
		checkOutputs(errs, a)
	}
	for _, a := range all.OnRemove.All() {
		if len(a.SetVariables) > 0 {
			errs.Addf(a.At("setVariables"), "setVariables works in onDeploy only; join the commands that share the value into one")
		}
	}
}

// checkOutputs checks the variables and values that an action sets.
func checkOutputs(errs *diag.Errors, a Action) {
	if a.Wait != nil && len(a.SetVariables)+len(a.SetValues) > 0 {
		errs.Addf(a.Position, "a wait has no output to set a variable or value from; use a cmd")
	}
	for _, v := range a.SetVariables {
		checkVariable(errs, v)
	}
	for _, v := range a.SetValues {
		checkValuePath(errs, v.At("key"), "key", v.Key)
		checkChoice(errs, v.At("type"), "type", v.Type, "string", "json", "yaml")
	}
}

func checkAction(errs *diag.Errors, a Action) {
	switch hasCmd := strings.TrimSpace(a.Cmd) != ""; {
	case hasCmd && a.Wait != nil:
		errs.Addf(a.Position, "the action has both cmd and wait; make it two actions")
	case a.Wait != nil:
		checkWait(errs, a.At("wait"), *a.Wait)
	case !hasCmd:
		errs.Addf(a.Position, "the action does nothing; give it a cmd or a wait")
	}
}

func checkWait(errs *diag.Errors, at diag.Position, w events.Wait) {
	switch {
	case (w.Cluster == nil) == (w.Network == nil):
		errs.Addf(at, "a wait is for one thing; give it either cluster or network")
	case w.Cluster != nil:
		if w.Cluster.Kind == "" {
			errs.Addf(at, "wait.cluster has no kind; add one, such as deployment")
		}
	case !slices.Contains([]string{"tcp", "http", "https"}, w.Network.Protocol):
		errs.Addf(at, "wait.network has no known protocol; use tcp, http or https")
	case w.Network.Address == "" || IsURL(w.Network.Address):
		errs.Addf(at, "wait.network needs an address without a scheme; write it as in localhost:8080/healthz")
	case w.Network.Code != 0 && (w.Network.Code < 100 || w.Network.Code > 599):
		errs.Addf(at, "wait.network has the code %d; use an HTTP status, such as 200", w.Network.Code)
	}
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (e *EnvEntry) UnmarshalText(text []byte) error {
	if bytes.IndexByte(text, '=') < 1 {
		return errors.New("not NAME=value")
	}
	*e = EnvEntry(text)
	return nil
}

// CheckCreateAction checks an onCreate action, which can do less than others.
func CheckCreateAction(errs *diag.Errors, a Action) {
	checkAction(errs, a)
	switch {
	case len(a.SetVariables)+len(a.SetValues) > 0:
		errs.Addf(a.Position, "an onCreate action cannot set variables or values; move it to onDeploy")
	case a.Template:
		errs.Addf(a.Position, "an onCreate action cannot be a template; move it to onDeploy")
	}
}

// Recorded returns the set in the form that package events gives it.
func (s ActionSet) Recorded() (set events.ActionSet, err error) {
	text, err := json.Marshal(s)
	if err != nil {
		return set, err
	}
	err = json.Unmarshal(text, &set)
	return set, err
}

// AllActions is [Actions.All] for every component.
func (d *Definition) AllActions() (all []Action) {
	for _, c := range d.Components {
		all = append(all, c.Actions.All()...)
	}
	return all
}
