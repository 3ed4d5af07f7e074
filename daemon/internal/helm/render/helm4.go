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
// So for the length of a render, calls of those two are renamed to includes of the named templates in [standIns].

var (
	helm4Function = regexp.MustCompile(`\bmustTo(?:Yaml|Toml)\b`)
	// refusedByTpl matches the error of tpl for a text that calls one of them, and captures that text.
	refusedByTpl = regexp.MustCompile(`cannot parse template ("(?:[^"\\]|\\.)*"): .*function "mustTo(?:Yaml|Toml)" not defined`)
	// templateAction matches {{ ... }}, and templateWord a string or a name in one.
	templateAction = regexp.MustCompile(`(?s)\{\{(?:` + quoted + `|.)*?\}\}`)
	templateWord   = regexp.MustCompile(quoted + `|[.$\w]+`)
)

// standIns do the work of the two functions. Where a value cannot be encoded, toYaml gives no text and toToml gives its error.
const standIns = `
{{- define "helm4.mustToYaml" }}{{ toYaml . | required "mustToYaml: the value cannot be encoded" }}{{ end }}
{{- define "helm4.mustToToml" }}{{ $text := toToml . }}{{ if hasPrefix "toml: " $text }}{{ fail (print "mustToToml: " $text) }}{{ end }}{{ $text }}{{ end }}`

// standInsFile is where a chart has [standIns] while it is rendered.
const standInsFile = "templates/_helm4-functions.tpl"

// printedCall matches a renamed call that a chart has printed, and perhaps folded, and captures the function's name.
var printedCall = regexp.MustCompile("include\\s+`helm4\\.(mustTo(?:Yaml|Toml))`")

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
			// A backquote is the one quote that no encoder escapes, but a raw string cannot hold it.
			if strings.HasPrefix(word, "`") {
				return helm4Function.ReplaceAllString(word, `include "helm4.$0"`)
			}
			return helm4Function.ReplaceAllString(word, "include `helm4.$0`")
		})
	})
	if r.originals == nil {
		r.originals = map[string]string{}
	}
	r.originals[renamed] = text
	return renamed
}

// applyToChart renames the calls in a chart and its subcharts, and adds the templates that they then need.
func (r *renames) applyToChart(loaded *chart.Chart) {
	r.applyToFiles(loaded)
	if len(r.originals)+len(r.refused) > 0 {
		loaded.Templates = append(loaded.Templates, &chart.File{Name: standInsFile, Data: []byte(standIns)})
	}
}

func (r *renames) applyToFiles(loaded *chart.Chart) {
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
		r.applyToFiles(sub)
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
	if len(r.originals)+len(r.refused) == 0 {
		return
	}
	rel.Chart.Templates = slices.DeleteFunc(rel.Chart.Templates, func(file *chart.File) bool { return file.Name == standInsFile })
	original := func(text string) string { return cmp.Or(r.originals[text], text) }
	for _, file := range slices.Concat(rel.Chart.Templates, rel.Chart.Files) {
		file.Data = []byte(original(string(file.Data)))
	}
	replaceStrings(rel.Chart.Values, original)
	replaceStrings(rel.Config, original)
	if len(r.refused) == 0 {
		return
	}
	rel.Manifest = printedCall.ReplaceAllString(rel.Manifest, "$1")
	rel.Info.Notes = printedCall.ReplaceAllString(rel.Info.Notes, "$1")
	for _, each := range rel.Hooks {
		each.Manifest = printedCall.ReplaceAllString(each.Manifest, "$1")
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
