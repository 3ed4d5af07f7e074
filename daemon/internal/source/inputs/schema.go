package inputs

import (
	"errors"
	"fmt"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/decklog/decklog/daemon/internal/source/diag"
	"github.com/decklog/decklog/daemon/scope"
)

// checkSchema checks values against the JSON schema that is named at a position.
func checkSchema(values, document scope.Values, at diag.Position) error {
	schema, err := compileSchema(document)
	if err != nil {
		return at.Errorf("the values schema is not valid: %w; write one JSON schema that refers to no other file", err)
	}
	var errs diag.Errors
	if err := schema.Validate(values); err != nil {
		invalid, ok := errors.AsType[*jsonschema.ValidationError](err)
		if !ok {
			return at.Errorf("cannot check the values: %w", err)
		}
		addViolations(&errs, at, invalid)
	}
	return errs.Err()
}

// compileSchema compiles a JSON schema, which may not refer to other files or URLs.
func compileSchema(document scope.Values) (*jsonschema.Schema, error) {
	const address = "urn:values-schema"
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	if err := compiler.AddResource(address, document); err != nil {
		return nil, err
	}
	return compiler.Compile(address)
}

// addViolations adds an error for each violated rule. It uses the validator's
// message only for the rules whose message quotes no value.
func addViolations(errs *diag.Errors, at diag.Position, e *jsonschema.ValidationError) {
	for _, cause := range e.Causes {
		addViolations(errs, at, cause)
	}
	if len(e.Causes) > 0 {
		return
	}
	rule := fmt.Sprintf("it breaks the rule %q", strings.Join(e.ErrorKind.KeywordPath(), "/"))
	switch e.ErrorKind.(type) {
	case *kind.Type, *kind.Required, *kind.AdditionalProperties, *kind.Enum, *kind.Const, *kind.FalseSchema:
		rule = e.ErrorKind.LocalizedString(message.NewPrinter(language.English))
	}
	errs.Addf(at, "the value at .%s does not fit the schema: %s; change it with --values or --set-values", strings.Join(e.InstanceLocation, "."), rule)
}
