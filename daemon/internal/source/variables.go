package source

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/decklog/decklog/daemon/internal/redact"
	"github.com/decklog/decklog/daemon/scope"
)

func (errs *errorList) checkVariables(d *definition) {
	for _, v := range d.Variables {
		errs.checkVariable(v.setVariable)
	}
	for _, c := range d.Constants {
		errs.checkName(c.at("name"), "constant name", c.Name, variableRule)
		valid := errs.checkPattern(c.at("pattern"), c.Pattern)
		if valid && !matchesPattern(c.Pattern, c.Value) {
			errs.addf(c.at("value"), "constant %s does not match its pattern %#q; change one of the two", c.Name, c.Pattern)
		}
	}
}

func (errs *errorList) checkVariable(v setVariable) {
	errs.checkName(v.at("name"), "variable name", v.Name, variableRule)
	errs.checkPattern(v.at("pattern"), v.Pattern)
	errs.checkChoice(v.at("type"), "type", v.Type, "raw", "file")
}

func (errs *errorList) checkPattern(at position, pattern string) (valid bool) {
	_, err := regexp.Compile(pattern)
	if err != nil {
		errs.addf(at, "%w; write the pattern as a Go regular expression", err)
	}
	return err == nil
}

func matchesPattern(pattern, value string) bool {
	matched, err := regexp.MatchString(pattern, value)
	return err == nil && matched
}

// resolveVariables gives each variable its value: the supplied one, or else the
// answer to its prompt, or else its default. Its errors quote no value.
func (r *reader) resolveVariables(declared []variable) (map[string]scope.Variable, error) {
	variables := map[string]scope.Variable{}
	for name, value := range r.opts.Variables {
		variables[name] = scope.Variable{Value: value, Sensitive: slices.Contains(r.member.Sensitive, name), Omitted: slices.Contains(r.member.Omitted, name)}
	}
	var errs errorList
	for _, v := range declared {
		given, ok := variables[v.Name]
		if !ok {
			var err error
			given.Value, err = r.ask(v)
			if err != nil {
				return nil, v.errorf("cannot ask for variable %s: %w; %s", v.Name, err, v.advice())
			}
			given.Omitted = given.Value == v.Default && v.lacksRealDefault()
		}
		if !matchesPattern(v.Pattern, given.Value) {
			errs.addf(v.at("pattern"), "the value of variable %s does not match the pattern %#q; %s", v.Name, v.Pattern, v.advice())
		}
		variables[v.Name] = scope.Variable{
			Value: given.Value, Sensitive: v.Sensitive || given.Sensitive, AutoIndent: v.AutoIndent, File: v.Type == "file", Omitted: given.Omitted,
		}
	}
	return variables, errs.err()
}

// lacksRealDefault reports whether a variable's default is no value to go back to: it is empty, or stands in for a secret.
func (v variable) lacksRealDefault() bool {
	return v.Default == "" || v.isSecret() && v.Type != "file"
}

func (v variable) isSecret() bool { return v.Sensitive || redact.SuggestsSecret(v.Name) }

// ask returns the value of a variable that the command line does not supply.
func (r *reader) ask(v variable) (string, error) {
	if !v.Prompt || r.opts.Prompt == nil {
		return v.Default, nil
	}
	return r.opts.Prompt(v.Name, v.Description, v.Default, v.Sensitive)
}

func (v variable) advice() string { return fmt.Sprintf("give --set-variables %s=VALUE", v.Name) }

func (d *definition) constants() map[string]scope.Variable {
	constants := map[string]scope.Variable{}
	for _, c := range d.Constants {
		constants[c.Name] = scope.Variable{Value: c.Value, AutoIndent: c.AutoIndent}
	}
	return constants
}
