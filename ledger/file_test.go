package ledger_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
)

func contents(t *testing.T, l *ledger.Ledger) []byte {
	t.Helper()
	data, err := os.ReadFile(l.Path())
	require.NoError(t, err)
	return data
}

// assertRefused checks that every way into the file fails and changes nothing.
func assertRefused(t *testing.T, l *ledger.Ledger, want error) {
	t.Helper()
	before := contents(t, l)
	_, err := ledger.Open(t.Context(), filepath.Dir(l.Path()), tallyBy(2))
	assert.ErrorIs(t, err, want, "Open")
	_, err = l.Append(t.Context(), just(note("shop", "more")))
	assert.ErrorIs(t, err, want, "Append")
	_, err = l.Verify(t.Context())
	assert.ErrorIs(t, err, want, "Verify")
	_, err = l.Repair(t.Context())
	assert.ErrorIs(t, err, want, "Repair")
	assert.True(t, bytes.Equal(before, contents(t, l)), "the file was changed")
}

func TestOpenCreatesAPrivateLedgerOnce(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "state", "decklog")
	l := open(t, dir)
	assert.Regexp(t, `^[a-z2-7]{16}$`, l.ID())
	assert.Equal(t, l.ID(), open(t, dir).ID())
	assert.NotEqual(t, l.ID(), open(t, t.TempDir()).ID())

	for path, want := range map[string]fs.FileMode{dir: 0o700, l.Path(): 0o600} {
		info, err := os.Stat(path)
		require.NoError(t, err)
		assert.Equal(t, want, info.Mode().Perm(), path)
	}
}

func TestOpenIgnoresATornCreation(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "ledger.db.new"), []byte("torn"), 0o600))
	assert.Zero(t, verified(t, open(t, dir)))
}

func TestNewerFormatIsRefusedUntouched(t *testing.T) {
	t.Parallel()
	l := filled(t, 2)
	tamper(t, l, "meta", put("format", strconv.Itoa(ledger.Format+1)))
	assertRefused(t, l, ledger.ErrNewerFormat)
}

func TestFirstAppendRaisesAnEarlierFormat(t *testing.T) {
	t.Parallel()
	l := filled(t, 2)
	tamper(t, l, "meta", put("format", "1"))
	assert.Equal(t, 2, verified(t, l))
	add(t, l, note("shop", "later"))
	tamper(t, l, "meta", func(meta *bolt.Bucket) error {
		assert.Equal(t, strconv.Itoa(ledger.Format), string(meta.Get([]byte("format"))))
		return nil
	})
}

func TestForeignDatabaseIsRefused(t *testing.T) {
	t.Parallel()
	for _, bucket := range []string{"meta", "events"} {
		l := filled(t, 2)
		tamper(t, l, bucket, func(b *bolt.Bucket) error { return b.Tx().DeleteBucket([]byte(bucket)) })
		assertRefused(t, l, ledger.ErrDamaged)
	}
}

func TestDamagedFileIsRefused(t *testing.T) {
	t.Parallel()
	page := os.Getpagesize()
	for name, damage := range map[string]func([]byte) []byte{
		"empty":             func([]byte) []byte { return nil },
		"text":              func([]byte) []byte { return []byte("not a database\n") },
		"garbage":           func(b []byte) []byte { return bytes.Repeat([]byte{0xa5}, len(b)) },
		"cut in the header": func(b []byte) []byte { return b[:100] },
		"cut to the header": func(b []byte) []byte { return b[:2*page] },
		"cut in the events": func(b []byte) []byte { return b[:len(b)/3] },
		"cut by a byte":     func(b []byte) []byte { b = bytes.TrimRight(b, "\x00"); return b[:len(b)-1] },
		"zeroed pages":      func(b []byte) []byte { clear(b[2*page:]); return b },
		"garbled pages": func(b []byte) []byte {
			return slices.Concat(b[:2*page], bytes.Repeat([]byte{0xa5}, len(b)-2*page))
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := filled(t, 300)
			sound := contents(t, l)
			require.NoError(t, os.WriteFile(l.Path(), damage(slices.Clone(sound)), 0o600))
			assertRefused(t, l, ledger.ErrDamaged)

			require.NoError(t, os.WriteFile(l.Path(), sound, 0o600))
			add(t, l, note("shop", "no lock was left behind"))
			assert.Equal(t, 301, verified(t, l))
		})
	}
}

func TestCallersPanicIsNotDamage(t *testing.T) {
	t.Parallel()
	l := filled(t, 1)
	err := l.View(t.Context(), func(v *ledger.View) error {
		for range v.Scan("") {
			panic("a slip")
		}
		return nil
	})
	require.ErrorContains(t, err, "a slip")
	assert.NotErrorIs(t, err, ledger.ErrDamaged)
	assert.Len(t, add(t, l, note("shop", "no lock was left behind")), 1)
}

func TestCorruptPageUnderACallersFunctionIsDamage(t *testing.T) {
	t.Parallel()
	l := filled(t, 300)
	var root int
	tamper(t, l, "events", func(b *bolt.Bucket) error {
		root = int(b.Root())
		return nil
	})
	damaged := contents(t, l)
	clear(damaged[root*os.Getpagesize():][:os.Getpagesize()])
	require.NoError(t, os.WriteFile(l.Path(), damaged, 0o600))

	calls := 0
	read := func(v *ledger.View) error {
		calls++
		_, err := v.Event(1)
		return err
	}
	assert.ErrorIs(t, l.View(t.Context(), read), ledger.ErrDamaged)
	_, err := l.Append(t.Context(), func(v *ledger.View) ([]events.Event, error) { return nil, read(v) })
	assert.ErrorIs(t, err, ledger.ErrDamaged)
	assert.Equal(t, 2, calls, "the damage was met inside the caller's function")
}

func TestHandleDoesNotOutliveItsFile(t *testing.T) {
	t.Parallel()
	l := filled(t, 1)
	require.NoError(t, os.Remove(l.Path()))
	_, err := l.Append(t.Context(), just(note("shop", "lost")))
	require.ErrorIs(t, err, fs.ErrNotExist)
	require.NoFileExists(t, l.Path())

	successor := open(t, filepath.Dir(l.Path()))
	_, err = l.Append(t.Context(), just(note("shop", "misplaced")))
	require.ErrorContains(t, err, "replaced by another ledger")
	assert.Zero(t, verified(t, successor))
}
