package fetch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"strings"

	"helm.sh/helm/v3/pkg/cli/values"
	"helm.sh/helm/v3/pkg/strvals"

	"github.com/decklog/decklog/daemon/internal/yamlalias"
	"github.com/decklog/decklog/daemon/scope"
	"github.com/decklog/decklog/daemon/spec"
)

// Values holds the arguments of -f and of the --set family.
type Values = values.Options

const maxValuesFile = 10 << 20

var yamlLine = regexp.MustCompile(`yaml: (line \d+):`)

// MergeValues returns the same values as Helm 4's function of that name. Unlike that, it limits
// the size of files, and its errors quote no value.
func MergeValues(ctx context.Context, given Values) (spec.Values, error) {
	merged := spec.Values{}
	for _, name := range given.ValueFiles {
		next, err := readValues(ctx, name)
		if err != nil {
			return nil, fmt.Errorf("values file %w", err)
		}
		merged = scope.Merge(merged, next)
	}

	var readErr error
	setFile := func(argument string, into spec.Values) error {
		return strvals.ParseIntoFile(argument, into, func(name []rune) (any, error) {
			text, err := readArgument(ctx, string(name))
			readErr = err
			return string(text), err
		})
	}
	for _, flag := range []struct {
		name, form string
		arguments  []string
		set        func(string, spec.Values) error
	}{
		{"--set-json", "key=JSON, or a JSON object", given.JSONValues, setJSON},
		{"--set", `key=value, with \ before a comma in the value`, given.Values, strvals.ParseInto},
		{"--set-string", `key=value, with \ before a comma in the value`, given.StringValues, strvals.ParseIntoString},
		{"--set-file", "key=path", given.FileValues, setFile},
		{"--set-literal", "key=value", given.LiteralValues, strvals.ParseLiteralInto},
	} {
		for i, argument := range flag.arguments {
			err := flag.set(argument, merged)
			if readErr != nil {
				return nil, fmt.Errorf("%s %w", flag.name, readErr)
			}
			if err != nil {
				return nil, fmt.Errorf("%s number %d is malformed, or does not fit the values before it; write %s", flag.name, i+1, flag.form)
			}
		}
	}
	return merged, nil
}

// SetValue puts a value at a path in the syntax of Helm's --set, such as a.b[0]. Unlike that flag, it leaves the value as it is.
func SetValue(into spec.Values, path string, value any) error {
	return strvals.ParseIntoFile(path+"=value", into, func([]rune) (any, error) { return value, nil })
}

// setJSON applies an argument of --set-json, which is a list of key=JSON or one object.
func setJSON(argument string, into spec.Values) error {
	if !strings.HasPrefix(strings.TrimSpace(argument), "{") {
		return strvals.ParseJSON(argument, into)
	}
	var object spec.Values
	if err := json.Unmarshal([]byte(argument), &object); err != nil {
		return err
	}
	maps.Copy(into, scope.Merge(into, object))
	return nil
}

func readValues(ctx context.Context, name string) (spec.Values, error) {
	text, err := readArgument(ctx, name)
	if err != nil {
		return nil, err
	}
	if err := yamlalias.Check(displayArgument(name), text); err != nil {
		return nil, err
	}
	parsed, err := parseValues(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", displayArgument(name), err)
	}
	return parsed, nil
}

// readArgument reads a file, a URL or, for "-", standard input. An error starts with the name.
func readArgument(ctx context.Context, name string) ([]byte, error) {
	if isURL(name) {
		return File(ctx, name, maxValuesFile)
	}
	text, err := Await(ctx, func() ([]byte, error) {
		if strings.TrimSpace(name) == "-" {
			return readAtMost(os.Stdin, maxValuesFile)
		}
		file, err := os.Open(name)
		if err != nil {
			return nil, errors.Unwrap(err)
		}
		defer file.Close()
		return readAtMost(file, maxValuesFile)
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return text, nil
}

func isURL(argument string) bool { return strings.Contains(argument, "://") }

func displayArgument(name string) string {
	if isURL(name) {
		return RedactURL(name)
	}
	return name
}

// withoutValues shortens the loader's error about a broken values.yaml, which may quote the file.
func withoutValues(err error) error {
	if err == nil {
		return nil
	}
	if before, cause, found := strings.Cut(err.Error(), "cannot load values.yaml: "); found {
		return fmt.Errorf("%svalues.yaml: %s", before, describeYAMLError(cause))
	}
	return err
}

// describeYAMLError keeps only the line of a YAML error.
func describeYAMLError(cause string) string {
	if match := yamlLine.FindStringSubmatch(cause); match != nil {
		return match[1] + ": not valid YAML"
	}
	return "not a YAML mapping of keys to values"
}
