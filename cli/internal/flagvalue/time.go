package flagvalue

import (
	"errors"
	"strconv"
	"strings"
	"time"
)

// TimeForms lists for the user what a [Time] takes.
const TimeForms = "2h, 7d, 2026-12-24 or RFC 3339"

// Time is a flag that holds a time.
type Time struct{ time.Time }

// Type names the value in the help.
func (f *Time) Type() string { return "time" }

// String is empty for a flag that was not given.
func (f *Time) String() string {
	if f.IsZero() {
		return ""
	}
	return f.Format(time.RFC3339)
}

// Set takes one of [TimeForms].
func (f *Time) Set(text string) (err error) {
	f.Time, err = parseTime(text, time.Now())
	return err
}

// parseTime reads an age, or a date and time in now's zone unless it names one.
func parseTime(text string, now time.Time) (time.Time, error) {
	if age, err := time.ParseDuration(text); err == nil && age >= 0 {
		return now.Add(-age), nil
	}
	if number, ok := strings.CutSuffix(text, "d"); ok {
		if days, err := strconv.ParseUint(number, 10, 16); err == nil {
			return now.AddDate(0, 0, -int(days)), nil
		}
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", time.DateTime, "2006-01-02 15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
			return t, nil
		}
	}
	return time.Time{}, errors.New("a time looks like " + TimeForms)
}
