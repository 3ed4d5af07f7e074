package report

import (
	"github.com/decklog/decklog/daemon/diff"
	"github.com/decklog/decklog/daemon/internal/helm/change"
	"github.com/decklog/decklog/events"
)

// editsPerDrift bounds the edited fields on record.
const editsPerDrift = 50

// Drift is the drift of an object, as it is recorded and as it is shown.
type Drift struct {
	events.Drift
	// Fields go from the deployed value to the live one.
	Fields []diff.Field
	// Unrepairable says why a repair may not touch it.
	Unrepairable string
}

// Drift describes an object of a release that has drifted. unknownSecrets is set if its revisions may hold secrets that the redactor lacks.
func (r Reporter) Drift(d *change.Drift, name events.Release, unknownSecrets bool) Drift {
	out := Drift{Drift: events.Drift{Kind: events.DriftDeleted, Release: name, Object: d.Object}}
	if d.Unrepairable != nil {
		out.Unrepairable = d.Unrepairable.Error()
	}
	if d.Action == change.Create {
		return out
	}
	r.Masker.BlindBefore = r.Sensitive && unknownSecrets
	r.Masker.BlindAfter = r.Masker.BlindBefore
	out.Kind, out.Fields = events.DriftEdited, r.fields(d.Want, d.Seen, d.Write)
	for i, edited := range out.Fields[:min(len(out.Fields), editsPerDrift)] {
		out.Edits = append(out.Edits, events.Edit{Path: r.Masker.Path(d.Fields[i].Path), Manager: edited.Manager, Time: edited.Time})
	}
	return out
}
