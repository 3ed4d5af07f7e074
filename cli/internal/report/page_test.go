package report_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/html"

	"github.com/decklog/decklog/cli/internal/report"
	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/daemon/audit"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/ledger/outline"
)

// write gives a page some events and their outlines, and returns its text.
func write(t *testing.T, p report.Page, log []events.Event) string {
	var run outline.Page
	for _, e := range log {
		p.Add(e)
		run.Add(e, 0)
	}
	var set outline.Set
	set.Add(&run)
	p.Outlines = set.Outlines()
	var out strings.Builder
	require.NoError(t, p.Write(&out))
	return out.String()
}

func page(t *testing.T, text string) string {
	return write(t, report.Page{
		Tool: text, Origin: text, Selection: text,
		Verdict: report.Verdict{
			Ledgers: []audit.Verification{{Ledger: text, Fault: text, Witnesses: []ledger.WitnessResult{{Witness: text, Detail: text}}}},
			Err:     errors.New(text), Warnings: []string{text},
		},
		Packages: []view.Summary{{Name: text, Cluster: text, Phase: events.PhaseFailed, Reason: events.Reason(text), Version: text}},
		Failures: []view.Failure{{Package: text, Cluster: text, Component: text, Message: text}},
	}, deploy(t, text))
}

func elements(t *testing.T, page string) []*html.Node {
	root, err := html.Parse(strings.NewReader(page))
	require.NoError(t, err)
	return slices.DeleteFunc(slices.Collect(root.Descendants()), func(n *html.Node) bool { return n.Type != html.ElementNode })
}

// skeleton lists a page's elements with the names of their attributes.
func skeleton(t *testing.T, page string) (names []string) {
	for _, node := range elements(t, page) {
		names = append(names, node.Data)
		for _, attribute := range node.Attr {
			names = append(names, attribute.Key)
		}
	}
	return names
}

// attributes lists the values that an attribute has within some elements.
func attributes(nodes []*html.Node, key string) (values []string) {
	for _, node := range nodes {
		for _, attribute := range node.Attr {
			if attribute.Key == key {
				values = append(values, attribute.Val)
			}
		}
	}
	return values
}

func TestRecordedTextStaysText(t *testing.T) {
	hostile := page(t, `"'><script>alert(1)</script><img src=x onerror=alert(1)></style><!--`+"\u202e\x1b")
	assert.Equal(t, skeleton(t, page(t, "word")), skeleton(t, hostile))
	assert.Contains(t, hostile, "&lt;script&gt;alert(1)")
	assert.False(t, strings.ContainsAny(hostile, "\u202e\x1b"))
}

func TestPageStandsAloneAndHasABarForEachTry(t *testing.T) {
	text := page(t, "word")
	for _, fetching := range []string{"script", "link", "src"} {
		assert.NotContains(t, skeleton(t, text), fetching)
	}
	assert.NotRegexp(t, `url\(|@import|ZgotmplZ`, text)
	assert.Contains(t, text, `class="bar Failed" style="left: 10.00%; width: 30.00%"`)
	assert.Contains(t, text, `class="bar Unknown" style="left: 50.00%; width: 50.00%"`)
}

func TestOnlyAWebAddressBecomesALink(t *testing.T) {
	for run, linked := range map[string]bool{
		"https://ci.example/jobs/1?a=b&c=d": true, "http://ci.example/1": true,
		"javascript:alert(1)": false, "data:text/html,x": false, "file:///etc/passwd": false, "mailto:oncall@example.com": false,
		"//ci.example/1": false, "https:1": false, "https://ci.example@other.example/": false,
	} {
		outward := slices.DeleteFunc(attributes(elements(t, page(t, run)), "href"), func(href string) bool { return href[0] == '#' })
		if linked {
			assert.Equal(t, []string{run}, outward)
		} else {
			assert.Empty(t, outward, run)
		}
	}
}

func TestOneVerdictCoversAllLedgers(t *testing.T) {
	vouched := audit.Verification{Intact: true, Head: events.Head{Seq: 1}, Witnesses: []ledger.WitnessResult{{Verdict: ledger.Agrees}}}
	alone := audit.Verification{Intact: true}
	many := slices.Clip(slices.Repeat([]audit.Verification{vouched}, 33))
	for _, c := range []struct {
		verdict    report.Verdict
		word, says string
	}{
		{report.Verdict{Ledgers: many}, "passed", "of 33 ledgers"},
		{report.Verdict{Ledgers: append(many, alone, alone)}, "passed, with reservations", "2 ledgers"},
		{report.Verdict{Ledgers: many, Warnings: []string{"a ledger is missing"}}, "passed, with reservations", "a ledger is missing"},
		{report.Verdict{Ledgers: append(many, audit.Verification{Fault: "event 3 is missing"})}, "failed", "event 3 is missing"},
		{report.Verdict{Ledgers: slices.Repeat([]audit.Verification{{Fault: "cut"}}, 33)}, "failed", "There are 30 more"},
		{report.Verdict{Ledgers: many, Err: audit.ErrUnproven}, "failed", "not proven"},
	} {
		unfolded, _, _ := strings.Cut(write(t, report.Page{Verdict: c.verdict}, nil), "<details>")
		assert.Contains(t, unfolded, `">`+c.word+"</span></h2>")
		assert.Contains(t, unfolded, c.says)
		assert.NotContains(t, unfolded, "is intact")
	}
}

// job returns the events of an operation in a ledger of its own, both named id.
func job(t *testing.T, id string, at time.Time, payloads ...events.Payload) (log []events.Event) {
	for i, payload := range payloads {
		operation := id
		if payload.Type() == events.TypeHeadSigned {
			operation = ""
		}
		e, err := events.New(events.Key{Cluster: "east", Package: "shop"}, operation, events.Actor{User: "root", Host: "runner", Person: "oncall"}, payload)
		require.NoError(t, err)
		e, err = e.Seal(id, events.Head{Seq: uint64(i)}, at.Add(time.Duration(i)*time.Second))
		require.NoError(t, err)
		log = append(log, e)
	}
	return log
}

var (
	start   = events.OperationStarted{Kind: events.Deploy}
	step    = events.StepStarted{Step: events.Step{StepRef: events.StepRef{ID: "migrate", Kind: events.StepAction}}}
	success = events.OperationFinished{Outcome: events.Succeeded}
	noon    = time.Date(2026, 12, 1, 12, 0, 0, 0, time.UTC)
)

func TestOperationsAreCountedAndLinked(t *testing.T) {
	text := write(t, report.Page{Packages: []view.Summary{{Name: "shop", Cluster: "east", Version: "1.2.0", Phase: events.PhaseReady}}}, slices.Concat(
		job(t, "dead", noon, start, step),
		job(t, "settling", noon.Add(time.Minute), events.OperationStarted{Kind: events.Settle, Settles: "dead"}, success, events.HeadSigned{Key: "KEY"}),
		job(t, "fix", noon.Add(time.Hour), start, step, success),
	))
	for _, want := range []string{
		`Deploys <b>2</b>`, `Failures <b>1</b> <small>50% of deploys; 1 interrupted`, `Time to recover <b>60m</b>`,
		`<a href="#op-fix">1.2.0</a>`, `class="op Interrupted" id="op-dead"`, `oncall <span class="soft">(a claim)`,
		`<dt>Settled by</dt><dd><a href="#op-settling">`, `<dt>Settles</dt><dd><a href="#op-dead">`,
		`<dt>Mended by</dt><dd><a href="#op-fix">`, `<dt>Mends</dt><dd><a href="#op-dead">`,
	} {
		assert.Contains(t, text, want)
	}
	assert.Regexp(t, `(?s)<details class="card scrolls"><summary>Signing.*KEY`, text)
	nodes := elements(t, text)
	for _, href := range attributes(nodes, "href") {
		assert.Contains(t, attributes(nodes, "id"), href[1:])
	}
}

func TestChartChoosesItsInterval(t *testing.T) {
	const day = 24 * time.Hour
	for _, c := range []struct {
		span     time.Duration
		interval string
		bars     int
	}{
		{0, "hour", 12}, {30 * day, "day", 31}, {91 * day, "week", 14}, {730 * day, "month", 25}, {20 * 365 * day, "year", 21},
	} {
		text := write(t, report.Page{}, slices.Concat(job(t, "a", noon.Add(-c.span), start, step, success), job(t, "b", noon, start, step, success)))
		assert.Contains(t, text, "by "+c.interval)
		assert.Equal(t, c.bars, strings.Count(text, ", 0 failed"), c.interval)
		assert.Contains(t, text, fmt.Sprintf(`<i class="good" style="height: %d.0%%">`, map[bool]int{true: 100, false: 50}[c.span == 0]))
	}
}
