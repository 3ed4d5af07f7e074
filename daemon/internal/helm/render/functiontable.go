package render

import (
	"context"
	"maps"
	"reflect"
	"regexp"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
)

// functionTable holds template functions by their names.
//
// Helm 3's engine takes no functions of its user's, but it lets its user answer lookup. So the table is the answer to
// every lookup, and a copy of the chart is rendered in which each call of one of its functions goes through that.
// Values and files are never rewritten, since a template may print or encode them: a text is rewritten on its way into tpl.
type functionTable map[string]any

const (
	// callFromTable, followed by a name, calls a function of the table.
	callFromTable = "call (lookup `` `` `` `functions`)."
	// rewriteFunction is the name by which a template calls [functionTable.rewrite].
	rewriteFunction = "rewrite"
)

const (
	quoted  = `"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|` + "`[^`]*`"
	comment = `/\*.*?\*/`
)

// templateAction matches {{ ... }}, and templateToken a comment, a string, a name, a run of spaces or any other character in one.
var (
	templateAction = regexp.MustCompile(`(?s)\{\{(?:` + comment + `|` + quoted + `|.)*?\}\}`)
	templateToken  = regexp.MustCompile(`(?s)` + comment + `|` + quoted + `|[.$\w]+|\s+|.`)
)

// rewriteChart returns a copy of a chart and its subcharts with their templates rewritten.
func (t functionTable) rewriteChart(original *chart.Chart) *chart.Chart {
	rewritten := *original
	rewritten.Templates = nil
	for _, file := range original.Templates {
		rewritten.Templates = append(rewritten.Templates, &chart.File{Name: file.Name, Data: []byte(t.rewrite(string(file.Data)))})
	}
	rewritten.SetDependencies()
	for _, sub := range original.Dependencies() {
		rewritten.AddDependency(t.rewriteChart(sub))
	}
	return &rewritten
}

// rewrite makes a template call the table's functions, and rewrite each text that it gives to tpl.
func (t functionTable) rewrite(template string) string {
	return templateAction.ReplaceAllStringFunc(template, t.rewriteAction)
}

func (t functionTable) rewriteAction(action string) string {
	var out strings.Builder
	var previous string
	// depth counts the open parentheses, and arguments holds the depth of each first argument of tpl that has yet to end.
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
		case previous == "tpl" && isSpace:
			token += "(" + callFromTable + rewriteFunction + " "
			arguments = append(arguments, depth)
		case token == "(":
			depth++
		case token == ")":
			depth--
		default:
			token = t.rewriteName(token)
		}
		out.WriteString(token)
		previous = token
	}
	return out.String()
}

// rewriteName replaces a token that names one of the table's functions.
func (t functionTable) rewriteName(token string) string {
	name, _, _ := strings.Cut(token, ".")
	switch function := t[name]; {
	case function == nil:
		return token
	case reflect.TypeOf(function).NumIn() == 0: // it may be an argument itself, or be followed by a field
		return "(" + callFromTable + name + ")" + token[len(name):]
	}
	return callFromTable + token
}

// GetClientFor implements Helm's ClientProvider.
func (t functionTable) GetClientFor(string, string) (_ dynamic.NamespaceableResourceInterface, namespaced bool, _ error) {
	answer := maps.Clone(t)
	answer[rewriteFunction] = t.rewrite
	return tableClient{answer: answer}, false, nil
}

// tableClient has the one method that the lookup in [callFromTable] reaches.
type tableClient struct {
	dynamic.NamespaceableResourceInterface
	answer functionTable
}

func (c tableClient) Get(context.Context, string, metav1.GetOptions, ...string) (*unstructured.Unstructured, error) {
	return &unstructured.Unstructured{Object: c.answer}, nil
}
