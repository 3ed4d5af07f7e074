package console

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/mattn/go-runewidth"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWrap(t *testing.T) {
	for name, tt := range map[string]struct{ text, want string }{
		"a short line":  {"shop is Ready.", "shop is Ready."},
		"a sentence":    {"the pod has crashed five times since it was started", "the pod has crashed five times since it\nwas started"},
		"a list's item": {"  - the pod has crashed five times since it was started", "  - the pod has crashed five times since\n    it was started"},
		"a label":       {"Message:    the pod has crashed five times in a row", "Message:    the pod has crashed five\n            times in a row"},
		"a long word":   {"pull registry.example/a-team/a-very-long-name:1.0 again", "pull\nregistry.example/a-team/a-very-long-name:1.0\nagain"},
		"a command":     {"  - or go back: decklog rollback shop --context production", "  - or go back:\n    decklog rollback shop --context production"},
		"a quoted one":  {"when it is gone, `decklog recover shop -n east` ends it", "when it is gone,\n`decklog recover shop -n east` ends it"},
		"a time":        {"it was made by dev@box at 2027-01-04 12:59:05.", "it was made by dev@box at\n2027-01-04 12:59:05."},
		"two lines":     {"the pod has crashed five times since it was started\nshort\n", "the pod has crashed five times since it\nwas started\nshort\n"},
	} {
		assert.Equal(t, tt.want, Wrap(tt.text, 40), name)
		assert.Equal(t, tt.text, Wrap(tt.text, 0), name)
	}
}

func TestATableFitsItsWidth(t *testing.T) {
	fit := func(width int) string {
		var b Buffer
		b.AddTable(Table{Header: []string{"NAME", "SINCE", "REASON", "MESSAGE"}, Optional: []string{"SINCE"}, Rows: [][]string{
			{"shop", "2027-01-04 12:00:00", "ChartFailed", "pod shop/web-5d9c7b cannot pull its image nginx:not-found"},
			{"店舗", "2027-01-04 12:00:01", "Cancelled", ""},
		}})
		return b.Fit(width)
	}
	whole := `NAME  SINCE                REASON       MESSAGE
shop  2027-01-04 12:00:00  ChartFailed  pod shop/web-5d9c7b cannot pull its image nginx:not-found
店舗  2027-01-04 12:00:01  Cancelled    -
`
	assert.Equal(t, whole, fit(0))
	assert.Equal(t, whole, fit(97))
	assert.Equal(t, `NAME  REASON       MESSAGE
shop  ChartFailed  pod shop/web-5d9c7b cannot pull its image
                   nginx:not-found
店舗  Cancelled    -
`, fit(60))
	assert.Equal(t, `NAME  SINCE                REASON
shop  2027-01-04 12:00:00  ChartFailed
    message: pod shop/web-5d9c7b cannot
    pull its image nginx:not-found
店舗  2027-01-04 12:00:01  Cancelled
`, fit(40))
	assert.Contains(t, fit(36), "shop  ChartFailed\n    message: ", "an optional column makes way for another")
}

func TestATableLosesNoWordAndBreaksNone(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		columns, width := 1+random.IntN(8), 40+random.IntN(100)
		rows := [][]string{strings.Fields("A B C D E F G H")[:columns]}
		var words []string
		for range 1 + random.IntN(4) {
			row := make([]string, columns)
			for i := range row {
				for range 1 + random.IntN(1+i*2) {
					words = append(words, strings.Repeat("x", 1+random.IntN(25))+"-1")
					row[i] += words[len(words)-1] + " "
				}
			}
			rows = append(rows, row)
		}
		var b Buffer
		b.Table(rows)
		fitted := b.Fit(width)
		require.Subset(t, strings.Fields(fitted), words, fitted)
		require.Equal(t, len(words), strings.Count(fitted, "-1"), fitted)
		for line := range strings.SplitSeq(fitted, "\n") {
			require.LessOrEqual(t, runewidth.StringWidth(line), width, fitted)
		}
	}
}

func TestOnlyProseIsWrapped(t *testing.T) {
	var inner, outer Buffer
	inner.Linef("one two three")
	inner.Verbatimf("one two three\x1b")
	require.NoError(t, inner.PrintTo(&outer))
	assert.Equal(t, "one two\nthree\none two three\uFFFD\n", outer.Fit(8))
}

func TestTheCommandOfAnInstructionStaysWhole(t *testing.T) {
	const command = "cd '/srv/a folder' && KUBECONFIG=/srv/config sh -c 'echo one two\necho three four five six seven eight nine ten'"
	var b Buffer
	b.Instructions("What to do:", []string{"run it yourself: " + command, "or: true"})
	assert.Equal(t, "What to do:\n  - run it yourself:\n    "+command+"\n  - or: true\n", b.Fit(40))
	assert.Equal(t, "What to do:\n  - run it yourself: "+command+"\n  - or: true\n", b.String())
}
