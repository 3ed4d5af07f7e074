package redact_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"
	"helm.sh/helm/v3/pkg/releaseutil"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validation"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"github.com/decklog/decklog/daemon/internal/redact"
	"github.com/decklog/decklog/daemon/spec"
)

const object = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: web\n"

// failingCharts each fail with many values of .Values.password, written V, and repeat it in some form.
var failingCharts = []struct{ template, schema string }{
	{template: `{{ fail (print "bad " V) }}`},
	{template: `{{ fail (quote V) }}`},
	{template: `{{ fail (squote V) }}`},
	{template: `{{ fail (printf "%s %d %q %#v" V V V V) }}`},
	{template: `{{ fail (toJson V) }}`},
	{template: `{{ fail (toRawJson V) }}`},
	{template: `{{ fail (toYaml .Values) }}`},
	{template: `{{ fail (toToml .Values) }}`},
	{template: `{{ fail (quote (toJson .Values)) }}`},
	{template: `{{ fail (quote (toYaml V)) }}`},
	{template: `{{ fail (urlquery V) }}`},
	{template: `{{ fail (html V) }}`},
	{template: `{{ fail (upper (toString V)) }}`},
	{template: `{{ range (toString V) }}{{ end }}`},
	{template: `{{ urlParse (print "postgres://app:" V "@db/shop") }}`},
	{template: "{{ V }}"},
	{template: "metadata: {{ V }}"},
	{template: object + "  labels:\n    word: {{ V }}"},
	{template: object + "  labels:\n    word: {{ V }}!"},
	{template: object + "  labels:\n    word: \"{{ V }}!\""},
	{template: object + "  labels:\n    word: '{{ V }}!'"},
	{template: object + "  labels:\n    word: {{ print V `!` | quote }}"},
	{template: object + "  labels: {word: {{ V }} }"},
	{template: object + "  labels:\n    {{ V }}: word!"},
	{template: object + "  labels:\n    word: !!int {{ V }}"},
	{template: object + "spec:\n  priority: {{ V }}"},
	{schema: `{"pattern": "^$", "maximum": 1, "multipleOf": 7.7}`},
	{schema: `{"format": "email"}`},
	{schema: `{"format": "uri"}`},
}

// install takes a chart through Helm's own validation, engine and parser, and
// then through the decoding and validation that the API server gives a Pod.
func install(template, schema string, values spec.Values) error {
	c := &chart.Chart{
		Metadata:  &chart.Metadata{Name: "web"},
		Templates: []*chart.File{{Name: "templates/pod.yaml", Data: []byte(strings.ReplaceAll(template, " V", " .Values.password"))}},
	}
	if schema != "" {
		return chartutil.ValidateAgainstSingleSchema(values, []byte(`{"$schema": "http://json-schema.org/draft-07/schema#", "properties": {"password": `+schema+`}}`))
	}
	rendered, err := engine.Render(c, chartutil.Values{"Values": values})
	if err != nil {
		return err
	}
	if _, _, err := releaseutil.SortManifests(rendered, nil, releaseutil.InstallOrder); err != nil {
		return err
	}
	var pod corev1.Pod
	if err := yaml.UnmarshalStrict([]byte(rendered["web/templates/pod.yaml"]), &pod); err != nil {
		return err
	}
	path := field.NewPath("metadata")
	return append(metavalidation.ValidateLabels(pod.Labels, path), validation.ValidateAnnotations(pod.Annotations, path)...).ToAggregate()
}

var oddities = strings.Split("*|&|!|!!|#| #|: |:|,|{|}|{{|[|]|'|\"|\\|/|@|?|%|%s|$|<|>|=|+|-|- |`|~|.| |  |\t|\n|\r\n|\x1b|é|密|🔑|\u2028|---", "|")

// randomPassword returns a value of any type, and the runs of letters or digits
// in it that no message holds by chance.
func randomPassword(random *rand.Rand) (value any, cores []string) {
	run := func(alphabet string, length int) string {
		text := make([]byte, length)
		for i := range text {
			text[i] = alphabet[random.IntN(len(alphabet))]
		}
		return string(text)
	}
	digits := run("123456789", 7+random.IntN(12))
	number, _ := strconv.ParseInt(digits, 10, 64)
	switch random.IntN(12) {
	case 0:
		return number, []string{digits}
	case 1:
		return float64(number), []string{digits}
	case 2:
		return -float64(number) / 100, []string{digits}
	case 3:
		return []string{"", "+", "0", "99999999"}[random.IntN(4)] + digits, []string{digits}
	case 4:
		first, firstCores := randomPassword(random)
		second, secondCores := randomPassword(random)
		return []any{first, spec.Values{"db": second}}, append(firstCores, secondCores...)
	}
	text := []string{"", "", "*", "&"}[random.IntN(4)]
	for range 1 + random.IntN(3) {
		core := run("qxzj", 2) + run("2379", 1) + run("QXZJqxzj2379", 4+random.IntN(30))
		for range random.IntN(3) {
			text += oddities[random.IntN(len(oddities))]
		}
		text, cores = text+core, append(cores, core)
	}
	return text + []string{"", "", "}", "]", "\n", "'"}[random.IntN(6)], cores
}

var numberMarks = regexp.MustCompile(`[.,]`)

// leak returns six characters in a row of a core that a message holds, however it groups digits.
func leak(message string, cores []string) string {
	message = strings.ToLower(numberMarks.ReplaceAllString(message, ""))
	for _, core := range cores {
		for i := 0; i+6 <= len(core); i++ {
			if part := strings.ToLower(core[i : i+6]); strings.Contains(message, part) {
				return part
			}
		}
	}
	return ""
}

func TestNoFailureOfAChartRepeatsAPassword(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	repeats := make([]int, len(failingCharts))
	for range 40 {
		password, cores := randomPassword(random)
		values := spec.Values{"password": password}
		var r redact.Redactor
		r.AddValues(values)
		for i, c := range failingCharts {
			err := install(c.template, c.schema, values)
			if err == nil || leak(err.Error(), cores) == "" {
				continue
			}
			repeats[i]++
			message := r.Message(err.Error())
			require.Empty(t, leak(message, cores), "password %#v\nchart %q\nerror %s\nmasked %s", password, c, err, message)
		}
	}
	for i, c := range failingCharts {
		assert.Positive(t, repeats[i], "%q repeated no password, so it shows nothing", c)
	}
}

func TestMaskingLeavesTheCauseOfAFailure(t *testing.T) {
	values := spec.Values{
		"password": "*password123", "usePassword": "true", "tokenTTL": 3600.0, "replicas": int64(3), "ratio": 0.25,
		"auth": spec.Values{"enabled": true, "port": 54321.0},
	}
	var r redact.Redactor
	r.AddValues(values)
	r.AddSecrets("true")
	err := install(`{{ fail (print "give a password " (omit .Values "password")) }}`, "", values)
	require.Error(t, err)
	assert.Equal(t, err.Error(), r.Message(err.Error()))

	err = install(object+"  labels:\n    word: {{ V }}", "", values)
	assert.Regexp(t, `^YAML parse error on web/templates/pod.yaml: .* unknown anchor '\[redacted\]' referenced$`, r.Message(fmt.Sprint(err)))
}
