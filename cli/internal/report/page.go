package report

import (
	"bufio"
	_ "embed"
	"html/template"
	"io"
	"slices"
	"time"

	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/cli/internal/view/console"
	"github.com/decklog/decklog/cli/internal/view/phrase"
	"github.com/decklog/decklog/daemon/audit"
	"github.com/decklog/decklog/events"
)

//go:embed page.html
var source string

var layout = template.Must(template.New("page").Funcs(template.FuncMap{
	"clock":        func(t time.Time) string { return t.UTC().Format(time.DateTime) },
	"label":        phrase.Label,
	"tone":         func(sign rune) string { return map[rune]string{'+': "Succeeded", '-': "Failed", '~': "Unknown"}[sign] },
	"headline":     view.Headline,
	"witnessLines": view.WitnessLines,
}).Parse(source))

// Page is a report in one HTML file, with no script and nothing to fetch.
type Page struct {
	Generated time.Time
	Tool      string
	// Selection says what the report is limited to.
	Selection     string
	Verifications []audit.Verification
	Packages      []view.Summary
	Failures      []view.Failure

	entries    []*entry
	operations map[string]*entry
}

// Write writes the page.
func (p *Page) Write(w io.Writer) error {
	timeline := slices.Clone(p.entries)
	slices.Reverse(timeline)
	buffered := bufio.NewWriter(w)
	if err := layout.Execute(plainWriter{buffered}, content{p, timeline}); err != nil {
		return err
	}
	return buffered.Flush()
}

// content is what the template sees.
type content struct {
	*Page
	// Timeline has the newest entry first.
	Timeline []*entry
}

// plainWriter replaces control characters, which could reorder the text around them. The
// template writes each value in one piece, so no character is split.
type plainWriter struct{ io.Writer }

func (w plainWriter) Write(text []byte) (int, error) {
	_, err := io.WriteString(w.Writer, console.Sanitize(string(text)))
	return len(text), err
}

// Intact reports whether every ledger verified.
func (p *Page) Intact() bool {
	return !slices.ContainsFunc(p.Verifications, func(v audit.Verification) bool { return !v.Intact })
}

// Doubted reports whether any ledger is not proven.
func (p *Page) Doubted() bool {
	return slices.ContainsFunc(p.Verifications, func(v audit.Verification) bool { return v.Doubt() != "" })
}

// Group is the packages that are in one phase.
type Group struct {
	Phase    events.Phase
	Packages []view.Summary
}

// Groups sorts the packages by phase, the worst first.
func (p *Page) Groups() (groups []Group) {
	for _, phase := range []events.Phase{
		events.PhaseFailed, events.PhaseRemovalFailed, events.PhaseDeploying, events.PhaseRemoving, events.PhaseReady, events.PhaseRemoved,
	} {
		if in := slices.DeleteFunc(slices.Clone(p.Packages), func(s view.Summary) bool { return s.Phase != phase }); len(in) > 0 {
			groups = append(groups, Group{phase, in})
		}
	}
	return groups
}

// NewestFailures lists what is failing now, and then the past failures, the newest first.
func (p *Page) NewestFailures() []view.Failure {
	return slices.SortedStableFunc(slices.Values(p.Failures), func(a, b view.Failure) int {
		switch {
		case a.Current == b.Current:
			return b.Time.Compare(a.Time)
		case a.Current:
			return -1
		}
		return 1
	})
}
