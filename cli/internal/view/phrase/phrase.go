// Package phrase puts events, steps and changes into words, so that the live view, the
// history and the reports say the same thing in the same way.
package phrase

import (
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/decklog/decklog/events"
)

// Label names a package as a command line would.
func Label(name, override string) string {
	if override == "" {
		return name
	}
	return name + " -n " + override
}

// Key is the [Label] of a package's key.
func Key(key events.Key) string { return Label(key.Package, key.Override) }

// Ago says how long before now something was.
func Ago(then, now time.Time) string {
	if now.Sub(then) < time.Second {
		return "just now"
	}
	return duration.HumanDuration(now.Sub(then)) + " ago"
}

// Time gives a time to the second, in the local zone.
func Time(t time.Time) string { return t.Local().Format(time.DateTime) }

// Count puts a number before a noun.
func Count[N int | uint64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Join puts a colon between a head and its detail, if there is a detail.
func Join(head, detail string) string {
	if detail == "" {
		return head
	}
	return head + ": " + detail
}

// FirstOf names the first three items, and counts the rest.
func FirstOf[T any](items []T, name func(T) string) string {
	const most = 3
	var names []string
	for _, item := range items[:min(len(items), most)] {
		names = append(names, name(item))
	}
	if len(items) > most {
		names = append(names, fmt.Sprintf("and %d more", len(items)-most))
	}
	return strings.Join(names, ", ")
}
