package diffview

import (
	"io"

	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/cli/internal/view/console"
	"github.com/decklog/decklog/cli/internal/view/phrase"
	"github.com/decklog/decklog/daemon/diff"
	"github.com/decklog/decklog/events"
)

// PrintDrift prints how packages differ from what was deployed. A - marks the deployed value, and a + the live one.
func PrintDrift(w io.Writer, reports []diff.Drifts, inColour bool) error {
	var all diffLines
	for i, report := range reports {
		name := phrase.Label(report.Name, report.Override)
		switch {
		case len(report.Drift) > 0:
			if i > 0 {
				all.add(' ', "")
			}
			all.add('#', "%s has drifted (- deployed, + live):", name)
		case len(report.Skipped) > 0:
			all.add('#', "%s: not all could be compared", name)
		default:
			all.add('#', "%s: no drift", name)
		}
		for _, d := range report.Drift {
			all.drift(d)
		}
		for _, why := range report.Skipped {
			all.add('!', "not compared: %s", why)
		}
	}
	if len(reports) == 0 {
		all.add('#', "No packages.")
	}
	return all.printTo(w, inColour)
}

func (all *diffLines) drift(d diff.Drift) {
	switch {
	case d.Kind == events.DriftEdited:
		all.add('~', "%s, of release %s", d.Object, d.Release)
	case d.Kind == events.DriftDeleted:
		all.add('-', "%s, of release %s, was deleted", d.Object, d.Release)
	case d.Since.IsZero():
		all.add('!', "%s", d.Message)
	default:
		all.add('!', "%s, since %s", d.Message, phrase.Time(d.Since))
	}
	for _, f := range d.Fields {
		all.field(f)
	}
	if d.Unrepairable != "" {
		all.add('!', "%s--repair cannot undo this: %s", fieldIndent, d.Unrepairable)
	}
}

// PrintRepairs says how much of each package's drift a repair has undone, and what it has kept, and counts the charts.
func PrintRepairs(w io.Writer, reports []diff.Drifts) error {
	var out console.Buffer
	charts, repaired := 0, map[events.Release]bool{}
	for _, report := range reports {
		charts += report.Charts
		var left []string
		for _, d := range report.Drift {
			if d.Repaired {
				repaired[d.Release] = true
			} else {
				left = append(left, phrase.Join(d.Message, d.Unrepairable))
			}
		}
		if name := phrase.Label(report.Name, report.Override); len(left) > 0 {
			out.List(name+" is not as deployed yet:", left)
		} else if len(report.Skipped) > 0 {
			out.List(name+" may not be as deployed, since not all could be compared:", report.Skipped)
		} else if len(report.Drift) > 0 {
			out.Linef("%s is as deployed again.", name)
		}
		out.List("Kept:", report.Kept)
	}
	if charts > 0 {
		out.Linef("%s", view.CountCharts(len(repaired), charts-len(repaired)))
	}
	return out.PrintTo(w)
}
