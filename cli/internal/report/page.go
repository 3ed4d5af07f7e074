package report

import (
	"bufio"
	"embed"
	"html/template"
	"io"
	"net/url"
	"time"

	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/cli/internal/view/console"
	"github.com/decklog/decklog/cli/internal/view/phrase"
	"github.com/decklog/decklog/daemon/query"
	"github.com/decklog/decklog/projector"
)

//go:embed page.html operation.html page.css
var sources embed.FS

var layout = template.Must(template.New("page.html").Funcs(template.FuncMap{
	"clock":        func(t time.Time) string { return t.UTC().Format(time.DateTime) },
	"date":         func(layout string, t time.Time) string { return t.UTC().Format(layout) },
	"count":        phrase.Count[int],
	"label":        phrase.Label,
	"length":       phrase.Length,
	"percent":      phrase.Percent,
	"tone":         func(sign rune) string { return map[rune]string{'+': "Succeeded", '-': "Failed", '~': "Unknown"}[sign] },
	"isWebAddress": isWebAddress,
	"ledgerTone":   ledgerTone,
	"headline":     view.Headline,
	"witnessLines": view.WitnessLines,
}).ParseFS(sources, "*"))

// Page is a report in one HTML file, with no script and nothing to fetch.
type Page struct {
	Generated time.Time
	Tool      string
	// Origin says where the history was read, and Selection what the report is limited to.
	Origin, Selection string
	Verdict           Verdict
	Clusters          *projector.Directory
	Packages          []view.Summary
	// Failures are those that last.
	Failures []view.Failure
	// Outlines has the packages' operations in causal order, including those that the report leaves out.
	// They say how an operation ended where its own events cannot, and when an outage began.
	Outlines []*query.Outline

	timeline
}

// Write writes the page.
func (p *Page) Write(w io.Writer) error {
	buffered := bufio.NewWriter(w)
	if err := layout.Execute(plainWriter{buffered}, p.content()); err != nil {
		return err
	}
	return buffered.Flush()
}

// content is what the template sees.
type content struct {
	*Page
	Totals  totals
	Grid    grid
	Chart   *chart
	Failing []failure
	Months  []*month
	Asides  []asideGroup
}

func (p *Page) content() content {
	stats := query.Tally(p.Outlines, p.Clusters.Identity, time.Time{})
	p.link(p.Outlines, stats, p.Clusters)
	return content{
		Page: p, Totals: newTotals(p.entries, stats), Grid: p.grid(), Chart: newChart(p.entries),
		Failing: p.failing(), Months: byMonth(p.entries), Asides: p.asideGroups(),
	}
}

// plainWriter replaces control characters, which could reorder the text around them. The
// template writes each value in one piece, so no character is split.
type plainWriter struct{ io.Writer }

func (w plainWriter) Write(text []byte) (int, error) {
	_, err := io.WriteString(w.Writer, console.Sanitize(string(text)))
	return len(text), err
}

// isWebAddress reports whether recorded text is safe to offer as a link.
func isWebAddress(text string) bool {
	u, err := url.Parse(text)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != "" && u.User == nil
}
