package diffview

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/daemon/diff"
	"github.com/decklog/decklog/events"
)

func TestADifferenceInWhiteSpaceShows(t *testing.T) {
	for _, c := range []struct{ before, after, want string }{
		{`"a"`, `"b"`, `- v: a|+ v: b`},
		{`"a"`, `"a "`, `- v: "a"|+ v: "a "`},
		{`" a"`, `"a"`, `- v: " a"|+ v: "a"`},
		{`"a"`, `"a\n"`, `- v: "a"|+ v: "a\n"`},
		{`"a\n"`, `"b"`, `- v: "a\n"|+ v: b`},
		{`"a b"`, `"a\tb"`, `- v: "a b"|+ v: "a\tb"`},
		{`"a b"`, `"a\u00a0b"`, `- v: "a b"|+ v: "a\u00a0b"`},
		{`"ab"`, `"a\u200bb"`, `- v: "ab"|+ v: "a\u200bb"`},
		{`"a\nb\n"`, `"a\nb"`, `~ v:|a|- "b\n"|+ "b"`},
		{`"a\r\nb\n"`, `"a\nc\n"`, `~ v:|- "a\r"|- b|+ "a"|+ c`},
		{`"a\n"`, `"a\nb\n"`, `~ v:|a|+ b`},
		{`"a\na\n"`, `"a \na\n"`, `~ v:|- "a"|+ "a "|"a"`},
		{`"{\n}"`, `"{\n  {\n}"`, `~ v:|{|+ {|}`},
		{`"1"`, `"1\n"`, `- v: "1"|+ v: "1\n"`},
		{`["a"]`, `["a "]`, `- v:|- - a|+ v:|+ - 'a '`},
	} {
		var lines diffLines
		lines.field(diff.Field{Action: diff.Change, Path: "v", Before: json.RawMessage(c.before), After: json.RawMessage(c.after)})
		var got []string
		for _, line := range lines {
			got = append(got, strings.TrimSpace(string(line.Sign)+" "+strings.TrimSpace(line.Text)))
		}
		assert.Equal(t, c.want, strings.Join(got, "|"), "%s to %s", c.before, c.after)
	}
}

func TestAChangedHookIsShownAndItsCommandIsNotPublished(t *testing.T) {
	hook := diff.Object{
		Action: diff.Change, Object: events.Object{Kind: "Job", Name: "migrate"}, Why: "pre-upgrade hook",
		Fields: []diff.Field{{Action: diff.Change, Path: "spec.command", Before: json.RawMessage(`"add-column"`), After: json.RawMessage(`"drop-table"`)}},
	}
	d := view.Diff{Changed: true, Package: diff.Package{Releases: []diff.Release{{Action: diff.Upgrade, Why: "it has changed", ChangedHooks: []diff.Object{hook}}}}}
	var terminal, comment strings.Builder
	require.NoError(t, Print(&terminal, d, false))
	require.NoError(t, PrintMarkdown(&comment, d))
	assert.Contains(t, terminal.String(), "drop-table")
	assert.Contains(t, terminal.String(), "1 hook changed")
	assert.NotContains(t, terminal.String(), "no object changes")
	assert.Contains(t, comment.String(), "spec.command")
	assert.NotContains(t, comment.String(), "drop-table")
}
