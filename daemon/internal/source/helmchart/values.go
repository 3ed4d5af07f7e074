package helmchart

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"helm.sh/helm/v3/pkg/strvals"

	"github.com/decklog/decklog/daemon/internal/source/fetch"
	"github.com/decklog/decklog/daemon/internal/source/yamldoc"
	"github.com/decklog/decklog/daemon/internal/stall"
	"github.com/decklog/decklog/daemon/scope"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events/urlcred"
)

const maxValuesFile = 10 << 20

// mergeValues returns the same values as Helm 4's MergeValues. Unlike that, it limits
// the size of files, and its errors quote no value.
func mergeValues(ctx context.Context, given Values) (spec.Values, error) {
	merged := spec.Values{}
	for _, name := range given.Files {
		next, err := readValues(ctx, name)
		if err != nil {
			return nil, fmt.Errorf("values file %w", err)
		}
		scope.MergeInto(merged, next)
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
		{"--set-json", "key=JSON, or a JSON object", given.SetJSON, setJSON},
		{"--set", `key=value, with \ before a comma in the value`, given.Set, strvals.ParseInto},
		{"--set-string", `key=value, with \ before a comma in the value`, given.SetString, strvals.ParseIntoString},
		{"--set-file", "key=path", given.SetFile, setFile},
		{"--set-literal", "key=value", given.SetLiteral, strvals.ParseLiteralInto},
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

// setJSON applies an argument of --set-json, which is a list of key=JSON or one object.
func setJSON(argument string, into spec.Values) error {
	if !strings.HasPrefix(strings.TrimSpace(argument), "{") {
		return strvals.ParseJSON(argument, into)
	}
	var object spec.Values
	if err := json.Unmarshal([]byte(argument), &object); err != nil {
		return err
	}
	scope.MergeInto(into, object)
	return nil
}

func readValues(ctx context.Context, name string) (spec.Values, error) {
	text, err := readArgument(ctx, name)
	if err != nil {
		return nil, err
	}
	if err := yamldoc.CheckAliases(displayArgument(name), text); err != nil {
		return nil, err
	}
	parsed, err := fetch.ParseValues(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", displayArgument(name), err)
	}
	return parsed, nil
}

// readArgument reads a file, a URL or, for "-", standard input. An error starts with the name.
func readArgument(ctx context.Context, name string) ([]byte, error) {
	if isURL(name) {
		return fetch.File(ctx, name, maxValuesFile)
	}
	text, err := stall.Await(ctx, func() ([]byte, error) {
		if strings.TrimSpace(name) == "-" {
			return fetch.ReadAtMost(os.Stdin, maxValuesFile)
		}
		file, err := os.Open(name)
		if err != nil {
			return nil, errors.Unwrap(err)
		}
		defer file.Close()
		return fetch.ReadAtMost(file, maxValuesFile)
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return text, nil
}

func isURL(argument string) bool { return strings.Contains(argument, "://") }

func displayArgument(name string) string {
	if isURL(name) {
		return urlcred.Redact(name)
	}
	return name
}
