package inputs

import (
	"encoding/csv"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"helm.sh/helm/v3/pkg/strvals"

	"github.com/decklog/decklog/daemon/internal/source/diag"
	"github.com/decklog/decklog/daemon/scope"
)

// zarfOnlyKey matches a pair that Helm's syntax takes but makes no sense of:
// one in double quotes, or a later one whose key starts with a dot.
var zarfOnlyKey = regexp.MustCompile(`(^"|[^\\],[".])[^,=]+=`)

// strayBackslash matches one that escapes nothing in Helm's syntax, and that Helm would drop.
var strayBackslash = regexp.MustCompile(`(^|[^\\])\\([^\\,.=\[\]{}]|$)`)

// parseSetValues reads the arguments of --set-values, in order. One that is valid
// for Helm's --set is read as that, with a warning if Zarf would read it
// otherwise. Any other is read as Zarf does. No message quotes a value.
func parseSetValues(arguments []string, warnings *diag.Warnings) (scope.Values, error) {
	all := scope.Values{}
	for i, argument := range arguments {
		asZarf, validForZarf := parseZarfPairs(argument)
		helmArgument, asHelm := strings.TrimPrefix(argument, "."), scope.Values{}
		validForHelm := strvals.ParseInto(helmArgument, asHelm) == nil
		if validForZarf && (!validForHelm || zarfOnlyKey.MatchString(argument) || strayBackslash.MatchString(argument)) {
			scope.MergeInto(all, asZarf)
			continue
		}
		if err := strvals.ParseInto(helmArgument, all); err != nil {
			return nil, fmt.Errorf(`--set-values number %d is malformed; write key.path=value, with double quotes around a pair that has a comma`, i+1)
		}
		if validForZarf && !reflect.DeepEqual(asHelm, asZarf) {
			warnings.Add(fmt.Sprintf(`--set-values number %d is read as by Helm's --set, and Zarf would read it otherwise; `+
				`for Zarf's meaning, put the pair in double quotes, as in '"key=value"'`, i+1))
		}
	}
	return all, nil
}

// parseSharedValues makes values of texts by their paths. No text is split or unescaped.
func parseSharedValues(texts map[string]string) (scope.Values, error) {
	values := scope.Values{}
	for _, path := range slices.Sorted(maps.Keys(texts)) {
		value := Infer(texts[path])
		if text, quoted := unquote(texts[path]); quoted {
			value = text
		}
		if strings.Contains(path, "[") {
			return nil, fmt.Errorf("%s value %s: a path cannot lead into a list; give the list in a values file", SharedSource, path)
		}
		one, err := scope.With(nil, path, value)
		if err != nil {
			return nil, fmt.Errorf("%s value: %w; write key.path", SharedSource, err)
		}
		scope.MergeInto(values, one)
	}
	return values, nil
}

// unquote removes the single quotes by which Zarf keeps a value a string.
func unquote(text string) (inner string, quoted bool) {
	if len(text) > 1 && text[0] == '\'' && text[len(text)-1] == '\'' {
		return text[1 : len(text)-1], true
	}
	return text, false
}

// parseZarfPairs reads an argument as one pair if it has one "=", and otherwise as a line of CSV.
func parseZarfPairs(argument string) (values scope.Values, valid bool) {
	pairs := []string{strings.Trim(argument, `"`)}
	if strings.Count(argument, "=") > 1 {
		lines, err := csv.NewReader(strings.NewReader(argument)).ReadAll()
		if err != nil || len(lines) != 1 {
			return nil, false
		}
		pairs = lines[0]
	}
	values = scope.Values{}
	for _, pair := range pairs {
		key, text, found := strings.Cut(pair, "=")
		one, err := scope.With(nil, key, inferType(text))
		if !found || err != nil {
			return nil, false
		}
		scope.MergeInto(values, one)
	}
	return values, true
}

// inferType makes a boolean or an integer of a value that looks like one. A
// leading zero keeps it a string, and so do single quotes, which are removed.
func inferType(text string) any {
	number, err := strconv.ParseInt(text, 10, 64)
	switch inner, quoted := unquote(text); {
	case quoted:
		return inner
	case strings.EqualFold(text, "true"), strings.EqualFold(text, "false"):
		return strings.EqualFold(text, "true")
	case err == nil && (text == "0" || text[0] != '0'):
		return number
	default:
		return text
	}
}
