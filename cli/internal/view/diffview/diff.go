// Package diffview prints diffs and drift line by line, for a terminal or for a comment on a pull request.
package diffview

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/cli/internal/view/console"
	"github.com/decklog/decklog/cli/internal/view/phrase"
	"github.com/decklog/decklog/daemon/diff"
	"github.com/decklog/decklog/events"
)

// Print prints a diff for a terminal.
func Print(w io.Writer, d view.Diff, inColour bool) error {
	var all diffLines
	if d.From != nil {
		all.add('#', "%s, from %s to %s\n", phrase.Label(d.Name, d.Override), describeGeneration(*d.From), describeGeneration(*d.To))
	}
	for _, r := range d.Releases {
		if !isQuiet(r) {
			all = append(all, releaseLines(r)...)
			all.add(' ', "")
		}
	}
	for _, list := range []diffLines{pushList(d.Pushes), commandList(d.Commands)} {
		if list != nil {
			all = append(all, list...)
			all.add(' ', "")
		}
	}
	all.warn("", d.Warnings)
	all.add('#', "%s", totals(d))
	return all.printTo(w, inColour)
}

// Returning says which generation a rollback returns to, and how that changes releases.
func Returning(changes diff.Package) *console.Buffer {
	return rollbackLines(changes, "returns").text(false)
}

// PrintRollback prints the dry run of a rollback.
func PrintRollback(w io.Writer, d view.Diff, inColour bool) error {
	all := slices.Concat(rollbackLines(d.Package, "would return"), pushList(d.Pushes), commandList(d.Commands))
	if !d.Changed {
		all.add('#', "No release would change, since each runs what it had then. The failure would be cleared.")
	}
	return all.printTo(w, inColour)
}

func rollbackLines(changes diff.Package, verb string) (all diffLines) {
	to := changes.To
	subject := phrase.Label(changes.Name, changes.Override)
	if len(changes.Only) > 0 {
		subject += " (only " + strings.Join(changes.Only, ", ") + ")"
	}
	all.add('#', "%s %s to %s, made by %s at %s.", subject, verb,
		strings.TrimSuffix(fmt.Sprintf("generation %d, version %s", to.Number, to.Version), ", version "), to.By, phrase.Time(to.Time))
	for _, r := range changes.Releases {
		if isQuiet(r) {
			continue
		}
		if r.Action == diff.Upgrade {
			r.Action = "roll back"
		}
		all = append(all, releaseLines(r)...)
	}
	return all
}

// isQuiet reports whether a release needs no more than to be counted.
func isQuiet(r diff.Release) bool {
	return r.Action == diff.Leave && r.Before != nil && len(r.Warnings) == 0 && r.Unknown == ""
}

func describeGeneration(g diff.Generation) string {
	if g.Number == 0 {
		return "nothing"
	}
	return fmt.Sprintf("generation %d (%s, %s)", g.Number, strings.TrimSpace(g.Version+" "+string(g.Phase)), phrase.Time(g.Time))
}

func releaseTitle(r diff.Release) string {
	if r.Release == (events.Release{}) {
		return "component " + r.Component
	}
	return r.Release.String()
}

func releaseLines(r diff.Release) (all diffLines) {
	all.add('#', "%s", phrase.Join(string(r.Action)+" "+releaseTitle(r), phrase.Versions(r.Before, r.After)))
	if len(r.Objects)+len(r.Values)+len(r.ChangedHooks) == 0 && r.Unknown == "" && r.Why != "" {
		all.add(' ', "no object changes; %s", r.Why)
	}
	all.warn("", r.Warnings)
	if r.Unknown != "" {
		all.add('!', "unknown: %s", r.Unknown)
	}
	undetailed := func(c *events.Content) bool { return r.Unknown != "" && c != nil && len(c.Images) == 0 }
	if !undetailed(r.Before) && !undetailed(r.After) {
		all.images(r.Before, r.After)
	}
	if len(r.Values) > 0 {
		all.add('~', "values")
	}
	for _, value := range r.Values {
		all.field(value)
	}
	for _, o := range slices.Concat(r.Objects, r.ChangedHooks) {
		if o.Action == diff.Keep {
			all.add(' ', "%s", phrase.Join(o.Object.String()+" stays", o.Why))
		} else {
			all.add(signOf(o.Action), "%s", phrase.Join(o.Object.String(), o.Why))
		}
		all.warn(fieldIndent, o.Warnings)
		for _, f := range o.Fields {
			all.field(f)
		}
	}
	for _, hook := range r.Hooks {
		all.add(' ', "%s runs as a %s hook", hook.Object, hook.Event)
		all.warn(fieldIndent, hook.Warnings)
	}
	return all
}

func (all *diffLines) images(before, after *events.Content) {
	gone, came := phrase.ChangedImages(before, after)
	for _, image := range gone {
		all.add('-', "image %s", image)
	}
	for _, image := range came {
		all.add('+', "image %s", image)
	}
}

func commandList(commands []diff.Command) (all diffLines) {
	if len(commands) > 0 {
		all.add('#', "These actions would run, and what they do is unknown:")
	}
	for _, c := range commands {
		all.add(' ', "%s: %s", c.Step, console.OneLine(c.Title))
	}
	return all
}

func countObjects(releases ...diff.Release) map[diff.Action]int {
	counts := map[diff.Action]int{}
	for _, r := range releases {
		for _, o := range r.Objects {
			counts[o.Action]++
		}
	}
	return counts
}

// warningsOf lists all that a release's diff warns of, each with its subject.
func warningsOf(r diff.Release) (all []string) {
	add := func(subject string, warnings []string) {
		for _, warning := range warnings {
			all = append(all, subject+": "+warning)
		}
	}
	add(releaseTitle(r), r.Warnings)
	for _, o := range r.Objects {
		add(o.Object.String(), o.Warnings)
	}
	for _, hook := range r.Hooks {
		add(hook.Object.String(), hook.Warnings)
	}
	return all
}

func totals(d view.Diff) string {
	if !d.Changed {
		return "No changes."
	}
	var changed, hooks, unknown int
	warnings := len(d.Warnings)
	for _, r := range d.Releases {
		hooks += len(r.ChangedHooks)
		warnings += len(warningsOf(r))
		if r.Action != diff.Leave {
			changed++
		}
		if r.Unknown != "" {
			unknown++
		}
	}
	for _, p := range d.Pushes {
		if p.Failure != "" {
			warnings++
		}
	}
	objects := countObjects(d.Releases...)
	text := fmt.Sprintf("Changes in %d of %s: %s added, %d changed, %d deleted",
		changed, phrase.Count(len(d.Releases), "release"), phrase.Count(objects[diff.Add], "object"), objects[diff.Change], objects[diff.Delete])
	if hooks > 0 {
		text += fmt.Sprintf("; %s changed", phrase.Count(hooks, "hook"))
	}
	if len(d.Pushes) > 0 {
		text += fmt.Sprintf("; %d to push", len(d.Pushes))
	}
	if unknown > 0 {
		text += fmt.Sprintf("; %s not fully known", phrase.Count(unknown, "release"))
	}
	if warnings > 0 {
		text += "; " + phrase.Count(warnings, "warning")
	}
	return text + "."
}

// Recorded describes the recorded changes to a release.
func Recorded(step events.StepRef, c events.Changes) []Line {
	r := diff.Release{Action: diff.Upgrade, Release: step.Release, Before: c.Before, After: c.After}
	switch {
	case c.Before == nil:
		r.Action = diff.Install
	case c.After == nil:
		r.Action = diff.Remove
	case step.Kind == events.StepRollback:
		r.Action = "roll back"
	}
	r.Values = recordedFields(c.Values)
	for _, o := range c.Objects {
		object := diff.Object{Action: diff.ActionOf(o.Before != "", o.After != ""), Object: o.Object, Fields: recordedFields(o.Fields)}
		if o.Omitted > 0 {
			object.Why = phrase.Count(o.Omitted, "more field") + " than these"
		}
		r.Objects = append(r.Objects, object)
	}
	return releaseLines(r)
}

func recordedFields(changes []events.FieldChange) (fields []diff.Field) {
	for _, c := range changes {
		fields = append(fields, diff.Field{Action: diff.ActionOf(c.Before != "", c.After != ""), Path: c.Path})
	}
	return fields
}

func pushList(pushes []diff.Push) (all diffLines) {
	if len(pushes) > 0 {
		all.add('#', "These would be pushed:")
	}
	for _, p := range pushes {
		all.add('+', "%s", phrase.Push(p))
		if p.Failure != "" {
			all.warn(fieldIndent, []string{"the deploy would fail: " + p.Failure})
		}
	}
	return all
}
