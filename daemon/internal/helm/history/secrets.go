package history

import (
	"helm.sh/helm/v3/pkg/chart"

	"github.com/decklog/decklog/daemon/internal/redact"
)

// Places says where in a revision's [Text] sensitive variables and looked-up secrets stand. It is kept in Helm's record, as nothing
// else tells them from other text once the deploy is over. It is nil if nobody looked, or another tool has rewritten the record.
type Places [][2]int

// MayHoldUnknownSecrets reports whether a revision of a package with sensitive variables can hold some that the redactor has not been told of.
// The revision may be nil.
func (r *Revision) MayHoldUnknownSecrets() bool {
	return r != nil && r.record != nil && r.Sensitive == nil
}

// teach tells a redactor the revision's values, the data of its Secrets, and its sensitive variables.
func (r *Revision) teach(redactor *redact.Redactor) {
	redactor.AddValues(r.Config)
	if r.Chart != nil {
		TeachDefaults(redactor, r.Chart)
	}
	r.WithHooks().Teach(redactor)
	if len(r.Sensitive) == 0 {
		return
	}
	text := Text(r.Release)
	for _, place := range r.Sensitive {
		if from, to := place[0], place[1]; 0 <= from && from < to && to <= len(text) {
			redactor.AddSecrets(text[from:to])
		}
	}
}

// TeachDefaults tells a redactor the default values of a chart and its subcharts.
func TeachDefaults(redactor *redact.Redactor, loaded *chart.Chart) {
	redactor.AddDefaults(loaded.Values)
	for _, sub := range loaded.Dependencies() {
		TeachDefaults(redactor, sub)
	}
}
