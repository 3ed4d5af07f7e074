package render

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mitchellh/copystructure"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/release"

	"github.com/decklog/decklog/daemon/spec"
)

// Helm 4 adds the template functions mustToYaml and mustToToml, and Helm 3's engine takes no functions of its user's.
// So for the length of a render, calls of those two are renamed to toYaml and toToml, which give the same text.

var (
	helm4Function = regexp.MustCompile(`\bmustTo(Yaml|Toml)\b`)
	// refusedByTpl matches the error of tpl for a text that calls one of them, and captures that text.
	refusedByTpl = regexp.MustCompile(`cannot parse template ("(?:[^"\\]|\\.)*"): .*function "mustTo(?:Yaml|Toml)" not defined`)
	// templateAction matches {{ ... }}, and templateWord a string or a name in one.
	templateAction = regexp.MustCompile(`(?s)\{\{(?:` + quoted + `|.)*?\}\}`)
	templateWord   = regexp.MustCompile(quoted + `|[.$\w]+`)
)

// padding follows a new name. It keeps the columns of errors, and tells a renamed call in a chart's output from any other text.
const padding = "    "

var printedCalls = strings.NewReplacer("toYaml"+padding+" ", "mustToYaml ", "toToml"+padding+" ", "mustToToml ")

// maxRefused bounds the renders that it takes to find the texts for tpl, which may be different each time.
const maxRefused = 50

const quoted = `"(?:[^"\\\n]|\\.)*"|` + "`[^`]*`"

// refusedText returns the text that a render gave to tpl, if it has failed because that calls one of the two functions.
func refusedText(err error) (text string) {
	if err == nil {
		return ""
	}
	if match := refusedByTpl.FindStringSubmatch(err.Error()); match != nil {
		text, _ = strconv.Unquote(match[1])
	}
	return text
}

// renames are the texts in which calls have been renamed. Templates always are. A value, a file or a quoted
// string may be meant for some other program, so it is only once a render has shown that it goes to tpl.
type renames struct {
	// refused holds the texts on which tpl has failed.
	refused []string
	// originals holds each text by what it became.
	originals map[string]string
}

// applyIfRefused renames the calls in a value or a file whose lines are all in a text that tpl has refused. A chart may have indented it.
func (r *renames) applyIfRefused(text string) string {
	isPartOf := func(refused string) bool {
		return !slices.ContainsFunc(strings.Split(text, "\n"), func(line string) bool { return !strings.Contains(refused, strings.TrimSpace(line)) })
	}
	if !slices.ContainsFunc(r.refused, isPartOf) {
		return text
	}
	return r.apply(text)
}

func (r *renames) apply(text string) string {
	if !strings.Contains(text, "mustTo") {
		return text
	}
	renamed := templateAction.ReplaceAllStringFunc(text, func(action string) string {
		return templateWord.ReplaceAllStringFunc(action, func(word string) string {
			isTemplate := len(r.refused) > 0 && strings.Contains(word, "{{")
			if !isTemplate && helm4Function.FindString(word) != word {
				return word
			}
			return helm4Function.ReplaceAllString(word, "to$1"+padding)
		})
	})
	if r.originals == nil {
		r.originals = map[string]string{}
	}
	r.originals[renamed] = text
	return renamed
}

func (r *renames) applyToChart(loaded *chart.Chart) {
	edit := func(files []*chart.File, apply func(string) string) {
		for _, file := range files {
			if bytes.Contains(file.Data, []byte("mustTo")) {
				file.Data = []byte(apply(string(file.Data)))
			}
		}
	}
	edit(loaded.Templates, r.apply)
	if len(r.refused) > 0 {
		edit(loaded.Files, r.applyIfRefused)
		replaceStrings(loaded.Values, r.applyIfRefused)
	}
	for _, sub := range loaded.Dependencies() {
		r.applyToChart(sub)
	}
}

// copyOf returns a deep copy of some values for Helm to use.
func (r *renames) copyOf(values spec.Values) spec.Values {
	values, _ = copystructure.Must(copystructure.Copy(values)).(spec.Values)
	if len(r.refused) > 0 {
		replaceStrings(values, r.applyIfRefused)
	}
	return values
}

// undo gives a rendered release the chart and the values that it was made from, and the calls that it only prints their names.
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
	if len(r.refused) == 0 {
		return
	}
	rel.Manifest, rel.Info.Notes = printedCalls.Replace(rel.Manifest), printedCalls.Replace(rel.Info.Notes)
	for _, each := range rel.Hooks {
		each.Manifest = printedCalls.Replace(each.Manifest)
	}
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
