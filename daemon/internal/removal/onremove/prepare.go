package onremove

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/decklog/decklog/daemon/internal/action"
	"github.com/decklog/decklog/daemon/internal/reference"
	"github.com/decklog/decklog/daemon/scope"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/events/urlcred"
	"github.com/decklog/decklog/projector"
)

// Given is what a removal has besides the record.
type Given struct {
	// Variables and Values replace those on record.
	Variables map[string]string
	Values    scope.Values
	// Deploying holds the variables given to the deploy that prunes. They supply only what the record lacks.
	Deploying map[string]string
	// Env is the commands' environment. It supplies the variables and constants that are otherwise unset.
	Env []string
	// Dir is where the commands run, and empty for the working directory.
	Dir string
	// AsRecorded is the user's word that the URLs in commands which an earlier decklog recorded had no credentials.
	AsRecorded bool
	// SkipVersionCheck runs the actions of a package that says it needs a newer Zarf than decklog follows.
	SkipVersionCheck bool
	// State returns what `zarf init` has stored, or nil. It is called only if an action needs that.
	State func() ([]byte, error)
}

// Refusal says why some actions may not run, and what to do about each.
type Refusal struct {
	// Components are those of the actions.
	Components []string
	Reasons    []string
}

func (r *Refusal) Error() string { return strings.Join(r.Reasons, "\n") }

func (r *Refusal) add(step events.Step, reasons ...string) {
	for _, reason := range reasons {
		if reason = step.ID + " " + reason; !slices.Contains(r.Reasons, reason) {
			r.Reasons = append(r.Reasons, reason)
		}
		if !slices.Contains(r.Components, step.Component) {
			r.Components = append(r.Components, step.Component)
		}
	}
}

var templateState = regexp.MustCompile(`\.State\b`)

// Prepare readies the actions among some steps that were planned from a package's unsealed
// record. It returns a [*Refusal] if any is altered, or names or may read something that is unset.
func Prepare(p *projector.Package, steps []events.Step, given Given) (spec.Removal, error) {
	ready := spec.Removal{Actions: map[string]events.Action{}, Scopes: map[string]*scope.Scope{}}
	components, refusal := map[string]*component{}, &Refusal{}
	valuesWillChange := false
	for _, step := range steps {
		if step.Action == nil {
			continue
		}
		c := components[step.Component]
		if c == nil {
			var err error
			if c, err = newComponent(p, step.Component, given); err != nil {
				return ready, err
			}
			components[step.Component] = c
		}
		a := *step.Action
		refs := slices.Concat(reference.In(a), reference.InScripts(a, given.Dir))
		if err := c.loadState(a, refs); err != nil {
			return ready, err
		}
		if action.RunsOtherPrograms(c.fillTokens(a.Cmd)) {
			refs = append(refs, possibleReferences(p.Definition, c.inputs, refs)...)
		}
		reasons := c.altered(a)
		for _, ref := range refs {
			reasons = append(reasons, c.unset(a, ref)...)
		}
		a = reference.Rewrite(a, c.fillTokens)
		if len(reasons) == 0 {
			reasons = c.unrendered(a, valuesWillChange)
		}
		refusal.add(step, reasons...)
		ready.Actions[step.ID], ready.Scopes[step.Component] = a, c.scope
		valuesWillChange = valuesWillChange || len(a.SetValues) > 0
	}
	if len(refusal.Reasons) > 0 {
		return ready, refusal
	}
	return ready, nil
}

// component is what one component's actions have to go on.
type component struct {
	text   events.ComponentDefinition
	inputs events.RemovalInputs
	given  Given
	scope  *scope.Scope
}

func newComponent(p *projector.Package, name string, given Given) (*component, error) {
	c := &component{text: p.Definition.Component(name), inputs: recordedInputs(p, name), given: given}
	c.scope = &scope.Scope{Variables: map[string]scope.Variable{}, Constants: map[string]scope.Variable{}}
	for name, value := range c.inputs.Variables {
		c.scope.Variables[name] = scope.Variable{Value: value}
	}
	for name, value := range c.inputs.Constants {
		c.scope.Constants[name] = scope.Variable{Value: value}
	}
	supplied := map[string]string{}
	for _, entry := range given.Env {
		env, value, _ := strings.Cut(entry, "=")
		if name, ok := strings.CutPrefix(env, reference.VariablePrefix); ok && value != "" && c.inputs.Variables[name] == "" {
			supplied[name] = value
		} else if name, ok := strings.CutPrefix(env, reference.ConstantPrefix); ok && value != "" && c.inputs.Constants[name] == "" {
			c.scope.Constants[name] = scope.Variable{Value: value}
		}
	}
	c.given.Variables = map[string]string{}
	for name, value := range given.Deploying {
		if c.inputs.Variables[name] == "" {
			c.given.Variables[name] = value
		}
	}
	maps.Copy(c.given.Variables, given.Variables)
	maps.Copy(supplied, c.given.Variables)
	sensitive := slices.Concat(c.inputs.Withheld, p.Definition.SensitiveVariables())
	for name, value := range supplied {
		c.scope.Variables[name] = scope.Variable{Value: value, Sensitive: slices.Contains(sensitive, name)}
	}

	if err := errors.Join(decode(c.inputs.Values, &c.scope.Values), decode(c.inputs.Package, &c.scope.Package)); err != nil {
		return nil, fmt.Errorf("read the inputs of component %s: %w", name, err)
	}
	c.scope.Values = scope.Merge(c.scope.Values, given.Values)
	return c, nil
}

func decode(text json.RawMessage, into *scope.Values) error {
	if text == nil {
		return nil
	}
	return json.Unmarshal(text, into)
}

// loadState gives the scope what the component may see of Zarf's state, if an action needs that.
func (c *component) loadState(a events.Action, refs []reference.Reference) error {
	inTemplate := a.Template && slices.ContainsFunc(reference.Texts(a), templateState.MatchString)
	needed := inTemplate || slices.ContainsFunc(refs, func(ref reference.Reference) bool { return ref.Kind == reference.Builtin })
	if !needed || c.scope.State != nil {
		return nil
	}
	stored, err := c.given.State()
	if err != nil {
		return err
	}
	var declared struct{ StateAccess []string }
	_ = json.Unmarshal(c.text.Spec, &declared) // another writer's text need not have a list there
	c.scope.Grants = map[string]scope.Grant{c.text.Name: {Access: declared.StateAccess}}
	if err := c.scope.SetState(stored); err != nil {
		return err
	}
	*c.scope = *c.scope.For(c.text.Name)
	return nil
}

// altered says why an action may not be as its author wrote it.
func (c *component) altered(a events.Action) []string {
	const redeploy = "deploy the package again to put it on record whole"
	switch {
	case c.text.Sealed != "" && isMasked(a):
		return []string{"is on record only with its secrets masked, as this home lacks the key that sealed it; restore digest.key or set DECKLOG_DIGEST_KEY, or " + redeploy}
	case c.inputs.Verbatim:
	case slices.ContainsFunc(reference.Texts(a), lostCredential):
		return []string{"was recorded by an earlier decklog with a credential cut out of a URL; " + redeploy}
	case slices.ContainsFunc(reference.Texts(a), urlcred.HasAnonymousURL) && !c.given.AsRecorded:
		return []string{"has a URL, and was recorded by an earlier decklog, which cut any user and password out of those; give --as-recorded if it had none, or " + redeploy}
	}
	return nil
}

// unset says why an action's reference has no value to use. An empty value is one only if the user has just given it.
func (c *component) unset(a events.Action, ref reference.Reference) []string {
	value, known := c.value(ref)
	if ref.Env != "" {
		value = reference.Lookup(slices.Concat(c.given.Env, a.Env, c.scope.Env()), ref.Env)
	}
	given, isGiven := c.given.Variables[ref.Name]
	givenEmpty := ref.Kind == reference.Variable && isGiven && given == ""
	withheld := ref.Kind == reference.Variable && slices.Contains(c.inputs.Withheld, ref.Name)
	prefix := map[reference.Kind]string{reference.Variable: reference.VariablePrefix, reference.Constant: reference.ConstantPrefix, reference.Builtin: "ZARF_"}[ref.Kind]
	doubtful := slices.Contains(c.inputs.Changed, prefix+ref.Name)
	// A command's own default must not stand in for a value that the deploy may have had.
	wasEmpty := known || ref.Kind == reference.Builtin || c.inputs.Complete && !withheld
	if value != "" || givenEmpty || ref.Guarded && wasEmpty {
		return nil
	}

	why := "is not on record"
	if wasEmpty {
		why = "had no value in the deploy"
	} else if doubtful {
		why = "an unfinished deploy gave another value"
	}
	how, orEmpty := "names", ""
	if ref.Indirect {
		how, orEmpty = "starts a program that may read", ", or --set "+ref.Name+"= if it needs none"
	}
	switch ref.Kind {
	case reference.Variable:
		return []string{fmt.Sprintf("%[1]s the variable %[2]s, which %[3]s; give --set %[2]s=VALUE%[4]s", how, ref.Name, why, orEmpty)}
	case reference.Constant:
		return []string{fmt.Sprintf("%[1]s the constant %[2]s, which %[3]s; set ZARF_CONST_%[2]s in the environment", how, ref.Name, why)}
	case reference.Builtin:
	}
	return []string{fmt.Sprintf("names ZARF_%s, which no state of `zarf init` in this cluster gives it; restore that state", ref.Name)}
}

func (c *component) value(ref reference.Reference) (value string, known bool) {
	var v scope.Variable
	switch ref.Kind {
	case reference.Variable:
		v, known = c.scope.Variables[ref.Name]
	case reference.Constant:
		v, known = c.scope.Constants[ref.Name]
	case reference.Builtin:
		v.Value, known = c.scope.Builtins[ref.Name]
	}
	return v.Value, known
}

func (c *component) fillTokens(text string) string {
	return reference.Token.ReplaceAllStringFunc(text, func(whole string) string {
		ref, _ := reference.Parse(strings.Trim(whole, "#"))
		if value, known := c.value(ref); known {
			return value
		}
		return whole
	})
}

// unrendered says why an action's template does not render. One that uses package
// values is left to its own step if an earlier action may set those.
func (c *component) unrendered(a events.Action, valuesWillChange bool) []string {
	usesValues := slices.ContainsFunc(reference.Texts(a), templateValue.MatchString)
	if !a.Template || usesValues && valuesWillChange {
		return nil
	}
	advice := "deploy the package again to put on record what it needs"
	if usesValues {
		advice = "give a package value with --set-values key.path=VALUE"
	}
	switch bound, err := c.scope.Bind(a); {
	case err != nil:
		return []string{fmt.Sprintf("cannot be rendered (%v); %s", err, advice)}
	case strings.Contains(strings.Join(reference.Texts(bound), "\n"), "<no value>"):
		return []string{"has a template that names something unset; " + advice}
	}
	return nil
}

// possibleReferences lists the variables and constants that a component's deploy may have had, less those that are named.
// No search can show that a program leaves one of them unread.
func possibleReferences(d events.Definition, inputs events.RemovalInputs, named []reference.Reference) (refs []reference.Reference) {
	variables, constants := inputs.Withheld, []string(nil)
	if !inputs.Complete {
		variables, constants = slices.Concat(variables, d.VariableNames()), slices.Sorted(maps.Keys(d.Constants()))
	}
	env := slices.Clone(inputs.Changed)
	for _, name := range variables {
		env = append(env, reference.VariablePrefix+name)
	}
	for _, name := range constants {
		env = append(env, reference.ConstantPrefix+name)
	}
	for _, name := range env {
		ref, ok := reference.Parse(name)
		if ok && !slices.ContainsFunc(named, func(other reference.Reference) bool { return other.Kind == ref.Kind && other.Name == ref.Name }) {
			ref.Env, ref.Guarded, ref.Indirect = name, true, true
			refs = append(refs, ref)
		}
	}
	return refs
}
