package render

import (
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/BurntSushi/toml"
	"sigs.k8s.io/yaml"
)

// helm4Functions are the template functions that Helm 4.3 has and Helm 3 lacks.
var helm4Functions = functionTable{
	"mustToYaml":     mustToYAML,
	"mustToToml":     mustToTOML,
	"mustToDuration": toDuration,

	"durationNanoseconds":  durationIn(time.Duration.Nanoseconds),
	"durationMicroseconds": durationIn(time.Duration.Microseconds),
	"durationMilliseconds": durationIn(time.Duration.Milliseconds),
	"durationSeconds":      durationIn(time.Duration.Seconds),
	"durationMinutes":      durationIn(time.Duration.Minutes),
	"durationHours":        durationIn(time.Duration.Hours),
	"durationDays":         durationIn(days),
	"durationWeeks":        durationIn(func(d time.Duration) float64 { return days(d) / 7 }),
	"durationRoundTo":      durationToMultiple(time.Duration.Round),
	"durationTruncateTo":   durationToMultiple(time.Duration.Truncate),
}

func mustToYAML(value any) (string, error) {
	text, err := yaml.Marshal(value)
	if err != nil {
		return "", fmt.Errorf("mustToYaml: the value cannot be encoded: %w", err)
	}
	return strings.TrimSuffix(string(text), "\n"), nil
}

func mustToTOML(value any) (string, error) {
	text, err := toml.Marshal(value)
	if err != nil {
		return "", fmt.Errorf("mustToToml: %w", err)
	}
	return string(text), nil
}

// toDuration takes a duration, its text such as 1h30m, or a number of seconds, which may be a text too. With an error it returns 0.
func toDuration(value any) (time.Duration, error) {
	if d, ok := value.(time.Duration); ok {
		return d, nil
	}
	if text, ok := value.(string); ok {
		text = strings.TrimSpace(text)
		if d, err := time.ParseDuration(text); err == nil {
			return d, nil
		}
		if seconds, err := strconv.ParseFloat(text, 64); err == nil {
			value = seconds
		}
	}
	if number := reflect.ValueOf(value); number.CanInt() || number.CanUint() || number.CanFloat() {
		seconds := number.Convert(reflect.TypeFor[float64]()).Float()
		switch fits := math.Abs(seconds) < time.Duration(math.MaxInt64).Seconds(); {
		case fits && number.CanFloat():
			return time.Duration(seconds * float64(time.Second)), nil
		case fits:
			return time.Duration(seconds) * time.Second, nil
		}
	}
	return 0, fmt.Errorf("mustToDuration: the %T is no duration such as 1h30m, nor a number of seconds within 292 years", value)
}

// durationOrZero is how all functions but mustToDuration read their arguments.
func durationOrZero(value any) time.Duration {
	d, _ := toDuration(value)
	return d
}

func days(d time.Duration) float64 { return d.Hours() / 24 }

func durationIn[N int64 | float64](unit func(time.Duration) N) func(any) N {
	return func(value any) N { return unit(durationOrZero(value)) }
}

func durationToMultiple(adjust func(d, multiple time.Duration) time.Duration) func(value, multiple any) time.Duration {
	return func(value, multiple any) time.Duration {
		return adjust(durationOrZero(value), durationOrZero(multiple))
	}
}
