package render

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/spec"
)

func TestDurationFunctions(t *testing.T) {
	renderer, _ := newRenderer(t)
	for pipeline, want := range map[string]string{
		`durationSeconds "1m30s"`:                     "90 float64",
		`durationSeconds .Values.seconds`:             "1.5 float64",
		`.Values.seconds | durationMilliseconds`:      "1500 int64",
		`durationMicroseconds " 0.5 "`:                "500000 int64",
		`durationNanoseconds -2`:                      "-2000000000 int64",
		`durationMilliseconds 9000000001`:             "9000000001000 int64",
		`durationMinutes 90`:                          "1.5 float64",
		`durationHours (mustToDuration "90m")`:        "1.5 float64",
		`durationDays "36h"`:                          "1.5 float64",
		`durationWeeks "84h"`:                         "0.5 float64",
		`mustToDuration 3600`:                         "1h0m0s time.Duration",
		`(mustToDuration "2h").Minutes`:               "120 float64",
		`durationRoundTo "95s" "1m"`:                  "2m0s time.Duration",
		`60 | durationTruncateTo "95s"`:               "1m0s time.Duration",
		`durationRoundTo "95s" "soon"`:                "1m35s time.Duration",
		`durationRoundTo "soon" "1m"`:                 "0s time.Duration",
		`durationSeconds "1d"`:                        "0 float64",
		`durationSeconds "NaN"`:                       "0 float64",
		`durationSeconds 1e10`:                        "0 float64",
		`durationSeconds true`:                        "0 float64",
		`durationSeconds .Values.missing`:             "0 float64",
		`tpl "{{ durationSeconds \"1m\" }}" .`:        "60 string",
		`print '"' (durationSeconds "1m") '"' | trim`: "34 60 34 string",
	} {
		req := requestFor(fmt.Sprintf(`a: {{ $result := %s }}{{ printf "%%v %%T" $result $result }}`, pipeline))
		req.Chart.Values = spec.Values{"seconds": 1.5}
		rendered, err := renderer.Render(t.Context(), req, nil)
		require.NoError(t, err, pipeline)
		assert.Equal(t, want, dataOf(rendered)["a"], pipeline)
	}
	for _, argument := range []string{`"1d"`, `""`, ".Values.missing", "1e10"} {
		_, err := renderer.Render(t.Context(), requestFor("a: {{ mustToDuration "+argument+" }}"), nil)
		require.ErrorContains(t, err, "is no duration", argument)
		failure := &Error{}
		require.ErrorAs(t, err, &failure)
		assert.False(t, failure.IsSyntax(), argument)
	}
}

func TestAChartWithHelm4sFunctionsLooksUpAndChangesItsValuesOnce(t *testing.T) {
	renderer, s := newRenderer(t)
	s.setting.Store(7)
	req := requestFor(`{{- $_ := set .Values "runs" (add1 .Values.runs) }}
  a: {{ tpl "{{ durationSeconds 1 }}" . }}/{{ .Values.runs }}/{{ (lookup "v1" "ConfigMap" .Release.Namespace "settings").data | toJson }}`)
	for noLookups, want := range map[bool]string{false: `1/1/{"a":"7"}`, true: "1/1/null"} {
		req.NoLookups = noLookups
		rendered, err := renderer.Render(t.Context(), req, nil)
		require.NoError(t, err)
		assert.Equal(t, want, dataOf(rendered)["a"])
		assert.Equal(t, noLookups, len(rendered.Lookups()) == 0)
	}
}

func TestTheClockCanRunAhead(t *testing.T) {
	renderer, _ := newRenderer(t)
	for _, pipeline := range []string{"now | unixEpoch", "unixEpoch now", "now.Unix", "(now).Unix", `tpl "{{ now | unixEpoch }}" .`} {
		req := requestFor("a: {{ " + pipeline + " | quote }}")
		req.ClockAhead = time.Hour
		earliest := time.Now().Add(time.Hour).Unix()
		rendered, err := renderer.Render(t.Context(), req, nil)
		require.NoError(t, err, pipeline)
		seen, err := strconv.ParseInt(dataOf(rendered)["a"].(string), 10, 64)
		require.NoError(t, err, pipeline)
		assert.GreaterOrEqual(t, seen, earliest, pipeline)
	}
}

func TestAFailedRenderTellsWhetherItReadsTheCluster(t *testing.T) {
	renderer, _ := newRenderer(t)
	for action, want := range map[string]bool{
		`lookup "v1" "ConfigMap" "shop" "settings"`:             true,
		`lookup "v1" "ConfigMap" "shop" (mustToYaml "a")`:       true,
		`.Capabilities.APIVersions.Has "example.com/v1"`:        true,
		`print .Capabilities.KubeVersion (durationSeconds "1")`: false,
	} {
		_, err := renderer.Render(t.Context(), requestFor(`{{ $_ := `+action+` }}{{ fail "no" }}`), nil)
		failure := &Error{}
		require.ErrorAs(t, err, &failure)
		assert.Equal(t, want, failure.ReadsCluster(), action)
	}
}
