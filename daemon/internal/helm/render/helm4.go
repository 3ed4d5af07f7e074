package render

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
)

// Helm 4 adds the template functions mustToYaml and mustToToml, and Helm 3's engine takes no functions of its user's.
// So for the length of a render, a chart's templates include the named templates in [standIns] in place of those calls.
//
// Values and files are never rewritten, since a template may print or encode them. If tpl refuses a text for
// such a call, the chart is rendered again, and every tpl then gets its text through a template that rewrites that call.

// standIns do the work of the two functions. Where a value cannot be encoded, toYaml gives no text and toToml gives its error.
const standIns = `
{{- define "helm4.mustToYaml" }}{{ toYaml . | required "mustToYaml: the value cannot be encoded" }}{{ end }}
{{- define "helm4.mustToToml" }}{{ $text := toToml . }}{{ if hasPrefix "toml: " $text }}{{ fail (print "mustToToml: " $text) }}{{ end }}{{ $text }}{{ end }}`

// standInsFile is where a chart has [standIns] while it is rendered.
const standInsFile = "templates/_helm4-functions.tpl"

// maxRenders bounds the renders that it takes to find the calls in the texts for tpl, which may be different each time.
const maxRenders = 50

const (
	quoted  = `"(?:[^"\\\n]|\\.)*"|` + "`[^`]*`"
	comment = `/\*.*?\*/`
)

var (
	missingFunction = regexp.MustCompile(`function "mustTo(?:Yaml|Toml)" not defined`)
	// textOfTpl captures, from an error, the text that tpl could not parse, and each text that led to that call.
	textOfTpl = regexp.MustCompile(`(?:cannot parse template|tpl function execution for) ("(?:[^"\\]|\\.)*")`)
	// templateAction matches {{ ... }}, and templateToken a comment, a string, a name, a run of spaces or any other character in one.
	templateAction = regexp.MustCompile(`(?s)\{\{(?:` + comment + `|` + quoted + `|.)*?\}\}`)
	templateToken  = regexp.MustCompile(`(?s)` + comment + `|` + quoted + `|[.$\w]+|\s+|.`)
)

// helm4Calls lets a chart call Helm 4's functions.
type helm4Calls struct {
	// inTexts holds the actions that have to be rewritten in the texts for tpl.
	inTexts []string
}

// learnFrom notes the actions that a render has failed on, and reports whether another render would get further.
func (h *helm4Calls) learnFrom(err error) (learned bool) {
	if err == nil || !missingFunction.MatchString(err.Error()) {
		return false
	}
	for _, match := range textOfTpl.FindAllStringSubmatch(err.Error(), -1) {
		text, _ := strconv.Unquote(match[1]) // Helm has quoted it
		for _, action := range templateAction.FindAllString(text, -1) {
			known := slices.Contains(h.inTexts, action) || strings.Contains(action, "`helm4.")
			if !known && rewriteAction(action, true) != action {
				h.inTexts, learned = append(h.inTexts, action), true
			}
		}
	}
	return learned
}

// rewrite gives a chart and its subcharts templates that Helm 3 can run, and returns a function that gives the chart its own back.
func (h *helm4Calls) rewrite(loaded *chart.Chart) (restore func()) {
	own := loaded.Templates
	if h.rewriteTemplates(loaded) {
		text := standIns + `{{ define "helm4.text" }}{{ .`
		for _, action := range h.inTexts {
			text += fmt.Sprintf(" | replace %q %q", action, rewriteAction(action, true))
		}
		loaded.Templates = append(loaded.Templates, &chart.File{Name: standInsFile, Data: []byte(text + " }}{{ end }}")})
	}
	return func() { loaded.Templates = own }
}

func (h *helm4Calls) rewriteTemplates(loaded *chart.Chart) (changed bool) {
	throughTpl := len(h.inTexts) > 0
	loaded.Templates = slices.Clone(loaded.Templates)
	for i, file := range loaded.Templates {
		if throughTpl || bytes.Contains(file.Data, []byte("mustTo")) {
			text := templateAction.ReplaceAllStringFunc(string(file.Data), func(action string) string { return rewriteAction(action, throughTpl) })
			loaded.Templates[i], changed = &chart.File{Name: file.Name, Data: []byte(text)}, true
		}
	}
	for _, sub := range loaded.Dependencies() {
		changed = h.rewriteTemplates(sub) || changed
	}
	return changed
}

// rewriteAction replaces the calls of Helm 4's functions in one {{ ... }}.
// With throughTpl, it also passes the first argument of each tpl through the template "helm4.text".
func rewriteAction(action string, throughTpl bool) string {
	var out strings.Builder
	var previous string
	// depth counts the open parentheses, and arguments holds the depth of each argument of tpl that has yet to end.
	var depth int
	var arguments []int
	for _, token := range templateToken.FindAllString(action, -1) {
		isSpace := strings.TrimSpace(token) == ""
		endsArgument := isSpace || token == "|" || token == ")" || token == "}"
		if last := len(arguments) - 1; endsArgument && last >= 0 && arguments[last] == depth {
			out.WriteString(")")
			arguments = arguments[:last]
		}
		switch {
		case token == "mustToYaml", token == "mustToToml":
			token = "include `helm4." + token + "`"
		case throughTpl && previous == "tpl" && isSpace:
			token += "(include `helm4.text` "
			arguments = append(arguments, depth)
		case token == "(":
			depth++
		case token == ")":
			depth--
		}
		out.WriteString(token)
		previous = token
	}
	return out.String()
}
