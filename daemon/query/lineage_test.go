package query

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/diff"
	"github.com/decklog/decklog/events"
)

// valuesByKey stands for a revision's content.
type valuesByKey [4]string

func (before valuesByKey) changesTo(after valuesByKey) (changes []events.FieldChange) {
	for key := range before {
		if before[key] != after[key] {
			changes = append(changes, events.FieldChange{Path: fmt.Sprint(key), Digests: events.Digests{Before: before[key], After: after[key]}})
		}
	}
	return changes
}

func revisionAt(number int) installedChart {
	return installedChart{Chart: events.Chart{Revision: events.Revision{Number: number}}}
}

func TestSumOfChangesIsTheDirectComparison(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	contents, tree := []valuesByKey{{}}, lineage{}
	for number := 1; number <= 30; number++ {
		var content valuesByKey
		for key := range content {
			content[key] = []string{"", "a", "b"}[random.IntN(3)]
		}
		parent := max(number-1-random.IntN(3), 0)
		changes := &events.Changes{After: &events.Content{Revision: revisionAt(number).Revision}, Values: contents[parent].changesTo(content)}
		if parent > 0 {
			changes.Before = tree[revisionAt(parent).Revision].After
		}
		contents, tree[changes.After.Revision] = append(contents, content), changes
	}

	for from := range contents {
		for to := range contents {
			var want []diff.Field
			for _, c := range contents[from].changesTo(contents[to]) {
				want = append(want, diff.Field{Action: diff.ActionOf(c.Before != "", c.After != ""), Path: c.Path})
			}
			require.ElementsMatch(t, want, tree.compare(revisionAt(from), revisionAt(to), digestKeys{}).Values, "from %d to %d", from, to)
		}
	}
}

func TestDigestsUnderDifferentKeysClaimNothingFalse(t *testing.T) {
	for name, tt := range map[string]struct {
		// keys has the digest key of the home that makes each revision after the first.
		keys                     string
		contents                 []valuesByKey
		wantChanged, wantUnknown string
	}{
		"changed once each":            {keys: "xy", contents: []valuesByKey{{"a", "a"}, {"b", "a"}, {"b", "b"}}, wantChanged: "01"},
		"changed back under one key":   {keys: "xx", contents: []valuesByKey{{"a"}, {"b"}, {"a"}}},
		"changed twice under one key":  {keys: "xx", contents: []valuesByKey{{"a"}, {"b"}, {"c"}}, wantChanged: "0"},
		"changed back under another":   {keys: "xy", contents: []valuesByKey{{"a"}, {"b"}, {"a"}}, wantUnknown: "value 0"},
		"changed twice under another":  {keys: "xy", contents: []valuesByKey{{"a", "a"}, {"b", "b"}, {"c", "b"}}, wantChanged: "1", wantUnknown: "value 0"},
		"added and changed":            {keys: "xy", contents: []valuesByKey{{""}, {"b"}, {"c"}}, wantChanged: "0"},
		"added and deleted":            {keys: "xy", contents: []valuesByKey{{""}, {"b"}, {""}}},
		"deleted and added again":      {keys: "xy", contents: []valuesByKey{{"a"}, {""}, {"a"}}, wantUnknown: "value 0"},
		"another field proves the key": {keys: "xx", contents: []valuesByKey{{"a", "a"}, {"", "b"}, {"c", "a"}}, wantChanged: "0"},
	} {
		tree, writers := lineage{}, map[*events.Changes]string{}
		for i, key := range tt.keys {
			digests := func(content valuesByKey) (keyed valuesByKey) {
				for path, value := range content {
					if value != "" {
						keyed[path] = fmt.Sprint(key, path, value)
					}
				}
				return keyed
			}
			changes := &events.Changes{
				Before: &events.Content{Revision: revisionAt(i + 1).Revision}, After: &events.Content{Revision: revisionAt(i + 2).Revision},
				Values: digests(tt.contents[i]).changesTo(digests(tt.contents[i+1])),
			}
			tree[changes.After.Revision], writers[changes] = changes, fmt.Sprint("ledger ", i)
		}
		got := tree.compare(revisionAt(1), revisionAt(len(tt.contents)), newDigestKeys(writers))
		var changed string
		for _, value := range got.Values {
			changed += value.Path
		}
		_, unknown, _ := strings.Cut(got.Unknown, ": ")
		assert.Equal(t, tt.wantChanged, changed, name)
		assert.Equal(t, tt.wantUnknown, unknown, name)
		assert.Equal(t, tt.wantChanged+tt.wantUnknown == "", got.Action == diff.Leave, name)
	}
}

func TestRevisionOffTheRecordLeavesNoDetail(t *testing.T) {
	third := &events.Changes{Before: &events.Content{Revision: revisionAt(2).Revision}, After: &events.Content{Version: "2"}}
	tree := lineage{revisionAt(1).Revision: {After: &events.Content{}}, revisionAt(3).Revision: third}
	assert.Contains(t, tree.compare(revisionAt(1), revisionAt(3), digestKeys{}).Unknown, "no detail: revision 2")
	assert.Empty(t, tree.compare(revisionAt(2), revisionAt(3), digestKeys{}).Unknown)
}

func TestImageGlobs(t *testing.T) {
	for pattern, want := range map[string]bool{
		"*nginx*": true, "nginx": true, "nginx:1.2*": true, "library/nginx": true, "*@sha256:ab*": true, "{nginx,redis}": true, "host:5000/*": true,
		"nginx:1.2": false, "ngin": false, "host": false,
	} {
		glob, err := NewImageGlob(pattern)
		require.NoError(t, err)
		assert.Equal(t, want, glob.Matches("host:5000/library/nginx:1.27@sha256:abc"), pattern)
	}
	_, err := NewImageGlob("[")
	assert.ErrorContains(t, err, "not a glob")
}
