package source

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/decklog/decklog/daemon/scope"
)

// valuesFlag is the position reported for a values file that the caller named.
const valuesFlag = "--values"

// readPackageValues merges the package's values with the command line's, and
// checks the result against the package's schema.
func (r *reader) readPackageValues(v packageValues) (scope.Values, error) {
	own, schemas := r.valueSources(v)
	values, err := r.mergeFiles(own, r.decodePackageValues)
	if err != nil {
		return nil, err
	}

	r.ownValues, r.knownValues = values, scope.Merge(r.knownValues, values)
	if r.givenValues, err = r.readGivenValues(); err != nil {
		return nil, err
	}
	for _, given := range r.givenValues {
		values = scope.Merge(values, given.values)
	}
	r.sum.addValues(values)
	return values, r.checkSchema(values, schemas)
}

// readGivenValues returns the values that the user gives, in rising order of precedence.
func (r *reader) readGivenValues() (all []givenValues, err error) {
	read := len(r.read)
	for _, path := range r.opts.ValuesFiles {
		in, err := r.readInput(path, position{file: valuesFlag}, false)
		if err != nil {
			return nil, err
		}
		values, err := r.decodePackageValues(in)
		if err != nil {
			return nil, err
		}
		all = append(all, givenValues{origin: in.name + ": key", values: values})
	}
	r.read = r.read[:read] // they are no part of the package
	shared, sharedErr := parseSharedValues(r.opts.Shared.Values)
	set, setErr := r.parseSetValues()
	all = append(all, givenValues{sharedSource + " value", shared, true}, givenValues{origin: "--set-values", values: set})
	return slices.DeleteFunc(all, func(given givenValues) bool { return len(given.values) == 0 }), errors.Join(sharedErr, setErr)
}

// checkValuesAllowed returns an error if the feature is off, and the package or the command line has values.
func (r *reader) checkValuesAllowed(d *definition) error {
	if r.opts.NoValues && len(d.Values.Files)+len(r.opts.ValuesFiles)+len(r.opts.SetValues)+len(r.opts.Shared.Values) > 0 {
		return d.at("values").errorf("package values are in use, and --features has turned them off; leave out values=false")
	}
	return nil
}

// valueSources lists the package's values files and schemas. A build has merged each list into one file.
func (r *reader) valueSources(v packageValues) (files, schemas []reference) {
	if r.built() {
		stored := func(name string) []reference {
			if path := filepath.Join(r.dir, name); mayExist(path) {
				return []reference{{path, position{file: path}}}
			}
			return nil
		}
		return stored("values.yaml"), stored("values.schema.json")
	}
	for i, path := range v.Files {
		files = append(files, reference{r.resolve(path), v.atItem("files", i)})
	}
	for _, schema := range v.schemas() {
		schemas = append(schemas, reference{r.resolve(schema.path), schema.from})
	}
	return files, schemas
}

func (r *reader) mergeFiles(files []reference, decode func(input) (scope.Values, error)) (scope.Values, error) {
	merged := scope.Values{}
	for _, file := range files {
		in, err := r.readInput(file.path, file.from, false)
		if err != nil {
			return nil, err
		}
		values, err := decode(in)
		if err != nil {
			return nil, err
		}
		merged = scope.Merge(merged, values)
	}
	return merged, nil
}

func (r *reader) checkSchema(values scope.Values, files []reference) error {
	if len(files) == 0 || r.opts.SkipValuesSchema {
		return nil
	}
	document, err := r.mergeFiles(files, r.decodeChartValues)
	if err != nil {
		return err
	}
	at := files[len(files)-1].from
	schema, err := compileSchema(document)
	if err != nil {
		return at.errorf("the values schema is not valid: %w; write one JSON schema that refers to no other file", err)
	}
	var errs errorList
	if err := schema.Validate(values); err != nil {
		invalid, ok := errors.AsType[*jsonschema.ValidationError](err)
		if !ok {
			return at.errorf("cannot check the values: %w", err)
		}
		errs.addViolations(at, invalid)
	}
	return errs.err()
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
func (errs *errorList) addViolations(at position, e *jsonschema.ValidationError) {
	for _, cause := range e.Causes {
		errs.addViolations(at, cause)
	}
	if len(e.Causes) > 0 {
		return
	}
	rule := fmt.Sprintf("it breaks the rule %q", strings.Join(e.ErrorKind.KeywordPath(), "/"))
	switch e.ErrorKind.(type) {
	case *kind.Type, *kind.Required, *kind.AdditionalProperties, *kind.Enum, *kind.Const, *kind.FalseSchema:
		rule = e.ErrorKind.LocalizedString(message.NewPrinter(language.English))
	}
	errs.addf(at, "the value at .%s does not fit the schema: %s; change it with --values or --set-values", strings.Join(e.InstanceLocation, "."), rule)
}
