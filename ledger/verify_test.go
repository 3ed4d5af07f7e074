package ledger_test

import (
	"bytes"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"

	"github.com/decklog/decklog/ledger"
)

func replace(seq uint64, old, replacement string) edit {
	return func(b *bolt.Bucket) error {
		key := []byte(seqKey(seq))
		return b.Put(key, bytes.Replace(b.Get(key), []byte(old), []byte(replacement), 1))
	}
}

func swap(i, j uint64) edit {
	return func(b *bolt.Bucket) error {
		first, second := string(b.Get([]byte(seqKey(i)))), string(b.Get([]byte(seqKey(j))))
		return errors.Join(put(seqKey(i), second)(b), put(seqKey(j), first)(b))
	}
}

func requireNamed(t *testing.T, l *ledger.Ledger, want string) {
	t.Helper()
	_, err := l.Verify(t.Context())
	require.ErrorIs(t, err, ledger.ErrDamaged)
	require.NotErrorIs(t, err, ledger.ErrDerived)
	require.ErrorContains(t, err, want)
}

func TestVerifyReturnsTheHead(t *testing.T) {
	t.Parallel()
	l := filled(t, 0)
	assert.Zero(t, verified(t, l))

	last := add(t, l, note("shop", "a"), draft("blog", "", "FromALaterVersion"))[1]
	chain, err := l.Verify(t.Context())
	require.NoError(t, err)
	assert.Equal(t, last.Mark(), chain.Last())
}

func TestVerifyNamesTheEvent(t *testing.T) {
	t.Parallel()
	for seq := uint64(1); seq <= 5; seq++ {
		for name, tc := range map[string]struct {
			edit edit
			want string
		}{
			"body":       {replace(seq, "sound", "forged"), "event %d was changed"},
			"prev":       {replace(seq, `"prev":"`, `"prev":"0`), "event %d was changed"},
			"package":    {replace(seq, "shop", "blog"), "event %d was changed"},
			"whitespace": {replace(seq, "{", "{ "), "event %d was changed"},
			"unfoldable": {replace(seq, "Note", string(unfoldable)), "event %d was changed"},
			"number":     {replace(seq, `"seq":`, `"seq":9`), "event %d is missing"},
			"garbled":    {put(seqKey(seq), "\x00"), "event %d: decode"},
			"dropped":    {drop(seqKey(seq)), "event %d is missing"},
		} {
			t.Run(fmt.Sprint(name, " of ", seq), func(t *testing.T) {
				l := filled(t, 5)
				tamper(t, l, "events", tc.edit)
				requireNamed(t, l, fmt.Sprintf(tc.want, seq))
			})
		}
	}
}

func TestVerifyNamesReorderedEvents(t *testing.T) {
	t.Parallel()
	for _, pair := range [][2]uint64{{1, 2}, {2, 4}, {4, 5}} {
		l := filled(t, 5)
		tamper(t, l, "events", swap(pair[0], pair[1]))
		requireNamed(t, l, fmt.Sprintf("events %d and %d were reordered", pair[0], pair[1]))
	}
}

func TestVerifyNamesAnEventBeyondTheHead(t *testing.T) {
	t.Parallel()
	l := filled(t, 2)
	tamper(t, l, "events", put(seqKey(3), "{}"))
	requireNamed(t, l, "event 3 lies beyond the recorded head")
}

func TestVerifyCrossesPages(t *testing.T) {
	t.Parallel()
	l := filled(t, ledger.PageEvents+2)
	require.Equal(t, ledger.PageEvents+2, verified(t, l))
	tamper(t, l, "events", replace(ledger.PageEvents, "sound", "forged"))
	requireNamed(t, l, fmt.Sprintf("event %d was changed", ledger.PageEvents))
}

func TestRepairDoesNotHideTampering(t *testing.T) {
	t.Parallel()
	l := filled(t, 3)
	tamper(t, l, "events", replace(2, "shop", "blog"))
	_, err := l.Repair(t.Context())
	require.ErrorIs(t, err, ledger.ErrDamaged)
	requireNamed(t, l, "event 2 was changed")
}

func TestWrongDerivedDataIsNamedAndRepaired(t *testing.T) {
	t.Parallel()
	for want, tc := range map[string]struct {
		bucket string
		edit   edit
	}{
		"the index lacks event 2":                          {"index", drop("pshop\x00" + seqKey(2))},
		"the index has 10 entries where the events make 9": {"index", put("pblog\x00"+seqKey(2), "")},
		`the stored state "shop" differs`:                  {stateBucket, put("shop", "7")},
		`"shop" differs from a fresh fold`:                 {stateBucket, drop("shop")},
		`no event explains the stored state "blog"`:        {stateBucket, put("blog", "1")},
	} {
		t.Run(want, func(t *testing.T) {
			l := filled(t, 3)
			tamper(t, l, tc.bucket, tc.edit)
			_, err := l.Verify(t.Context())
			require.ErrorIs(t, err, ledger.ErrDamaged)
			require.ErrorIs(t, err, ledger.ErrDerived)
			require.ErrorContains(t, err, want)

			_, err = l.Repair(t.Context())
			require.NoError(t, err)
			assert.Equal(t, 3, verified(t, l))
			assert.Equal(t, 3, shopTally(t, l))
			assert.Len(t, collect(t, l.Events(t.Context(), ledger.Query{Package: "shop"})), 3)
		})
	}
}

func TestLostDerivedDataIsRebuiltOnUse(t *testing.T) {
	t.Parallel()
	for _, bucket := range []string{"index", stateBucket} {
		l := filled(t, 3)
		tamper(t, l, bucket, func(b *bolt.Bucket) error { return b.Tx().DeleteBucket([]byte(bucket)) })
		assert.Equal(t, 3, verified(t, l))
		assert.Len(t, collect(t, l.Events(t.Context(), ledger.Query{Package: "shop"})), 3)
		assert.Equal(t, 3, shopTally(t, l))
	}
}
