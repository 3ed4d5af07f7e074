package render

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/mitchellh/copystructure"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/release"

	"github.com/decklog/decklog/daemon/spec"
)

// Helm 4 adds the template functions mustToYaml and mustToToml, and Helm 3's engine takes no functions of its user's.
// So for the length of a render, calls of those two are renamed to toYaml and toToml, which give the same text.

var (
	helm4Function = regexp.MustCompile(`^mustTo(Yaml|Toml)$`)
	undefined     = regexp.MustCompile(`function "mustTo(Yaml|Toml)" not defined`)
	// templateAction matches {{ ... }}, and templateWord a string or a name in one.
	templateAction = regexp.MustCompile(`(?s)\{\{(?:` + quoted + `|.)*?\}\}`)
	templateWord   = regexp.MustCompile(quoted + `|[.$\w]+`)
)

const quoted = `"(?:[^"\\\n]|\\.)*"|` + "`[^`]*`"

// callsHelm4Function reports whether a render has failed on one of the two functions in a text that it gave to tpl.
func callsHelm4Function(err error) bool { return err != nil && undefined.MatchString(err.Error()) }

// renames are the texts in which calls have been renamed.
type renames struct {
	// inValues extends the renaming to values and plain files. Those may be templates for tpl or for some other
	// program, so they are left alone unless the chart does not render otherwise.
	inValues bool
	// originals holds each text by what it became.
	originals map[string]string
}

func (r *renames) apply(text string) string {
	if !strings.Contains(text, "mustTo") {
		return text
	}
	renamed := templateAction.ReplaceAllStringFunc(text, func(action string) string {
		return templateWord.ReplaceAllStringFunc(action, func(word string) string {
			return helm4Function.ReplaceAllString(word, "to$1    ") // errors keep their columns
		})
	})
	if r.originals == nil {
		r.originals = map[string]string{}
	}
	r.originals[renamed] = text
	return renamed
}

func (r *renames) applyToChart(loaded *chart.Chart) {
	files := loaded.Templates
	if r.inValues {
		files = slices.Concat(files, loaded.Files)
		replaceStrings(loaded.Values, r.apply)
	}
	for _, file := range files {
		if bytes.Contains(file.Data, []byte("mustTo")) {
			file.Data = []byte(r.apply(string(file.Data)))
		}
	}
	for _, sub := range loaded.Dependencies() {
		r.applyToChart(sub)
	}
}

// copyOf returns a deep copy of some values for Helm to use.
func (r *renames) copyOf(values spec.Values) spec.Values {
	values, _ = copystructure.Must(copystructure.Copy(values)).(spec.Values)
	if r.inValues {
		replaceStrings(values, r.apply)
	}
	return values
}

// undo gives a rendered release the chart and the values that it was made from, for Helm's record.
func (r *renames) undo(rel *release.Release) {
	if len(r.originals) == 0 {
		return
	}
	original := func(text string) string { return cmp.Or(r.originals[text], text) }
	for _, file := range slices.Concat(rel.Chart.Templates, rel.Chart.Files) {
		file.Data = []byte(original(string(file.Data)))
	}
	replaceStrings(rel.Chart.Values, original)
	replaceStrings(rel.Config, original)
}

// replaceStrings changes the strings in a tree of values in place, and returns the tree.
func replaceStrings(value any, replace func(string) string) any {
	switch value := value.(type) {
	case string:
		return replace(value)
	case []any:
		for i, item := range value {
			value[i] = replaceStrings(item, replace)
		}
	case spec.Values:
		for key, item := range value {
			value[key] = replaceStrings(item, replace)
		}
	}
	return value
}
