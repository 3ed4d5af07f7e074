package mirror

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/renameio/v2"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
)

// cursor records how much of a ledger a stream holds. If it is lost, the stream is
// read again, and [Published] no longer lists the ledger.
type cursor struct {
	Server  string    `json:"server"`
	Ledger  string    `json:"ledger"`
	Written time.Time `json:"written"`
	audience
	progress
	// At and Hash are the stream sequence and the hash of the ledger's last message at that time.
	At   uint64 `json:"at"`
	Hash string `json:"hash"`
	// Removed is how many messages the stream had lost by then.
	Removed uint64 `json:"removed"`
	// Created tells the stream from a later one of the same name.
	Created time.Time `json:"created"`
}

// Lag is how many of a ledger's events a system has yet to acknowledge. Those that are withheld from it do not count.
type Lag struct {
	Server string `json:"server"`
	Events uint64 `json:"lag"`
}

// LagOf contacts no server. For a config without a URL, it reports on the
// system that the ledger was last published to, which a daemon may have chosen.
func LagOf(ctx context.Context, l *ledger.Ledger, config Config) (Lag, error) {
	var c cursor
	for _, other := range cursors(filepath.Dir(l.Path())) {
		if other.Ledger == l.ID() && (config.URL == "" || other.Server == config.Server()) {
			c = other
		}
	}
	behind, err := c.countAfter(ctx, l, c.Through.Seq)
	return Lag{cmp.Or(c.Server, config.Server()), behind}, err
}

// Published returns how far the ledgers in a folder were published, the latest last.
func Published(dir string) (marks []events.Mark) {
	for _, c := range cursors(dir) {
		marks = append(marks, events.Mark{Ledger: c.Ledger, Head: c.Through})
	}
	return marks
}

// CursorDir returns where the publishers of the ledger in a folder keep their cursors.
func CursorDir(dir string) string { return filepath.Join(dir, "mirror") }

func cursorDir(l *ledger.Ledger) string { return CursorDir(filepath.Dir(l.Path())) }

func (p *Publisher) cursorPath() string {
	return filepath.Join(cursorDir(p.ledger), p.ledger.ID()+p.mirror.config.cursorSuffix())
}

func cursors(dir string) (all []cursor) {
	entries, _ := os.ReadDir(CursorDir(dir))
	for _, entry := range entries {
		if c := readCursor(filepath.Join(CursorDir(dir), entry.Name())); c.Ledger != "" && filepath.Ext(entry.Name()) == ".json" {
			all = append(all, c)
		}
	}
	slices.SortFunc(all, func(a, b cursor) int { return a.Written.Compare(b.Written) })
	return all
}

func removed(stream jetstream.Stream) uint64 {
	state := stream.CachedInfo().State
	return state.LastSeq - state.Msgs
}

func readCursor(path string) (c cursor) {
	if text, err := os.ReadFile(path); err != nil || json.Unmarshal(text, &c) != nil {
		return cursor{}
	}
	return c
}

func (c cursor) write(path string) error {
	c.Written = time.Now()
	text, err := json.Marshal(c)
	if err != nil {
		return err
	}
	return renameio.WriteFile(path, text, 0o600, renameio.WithTempDir(filepath.Dir(path)))
}

func (c *cursor) saw(at uint64, hash string) {
	if at > c.At {
		c.At, c.Hash = at, hash
	}
}

// cursorValid reports whether both sides still have what the cursor says. A stream
// can lose what it acknowledged, and a ledger can be swapped for an older copy.
func (r *round) cursorValid(ctx context.Context) (bool, error) {
	c, info := r.cursor, r.stream.CachedInfo()
	// To refill a stream that drops messages by design would never end.
	evicts := len(evictions(info.Config)) > 0
	if c.At == 0 || !evicts && removed(r.stream) != c.Removed {
		return false, nil
	}
	msg, err := r.mirror.messageAt(ctx, c.At)
	if err != nil {
		return false, err
	}
	kept := msg != nil && events.Hash(msg.Data) == c.Hash
	evicted := msg == nil && evicts && info.Created.Equal(c.Created) && c.At <= info.State.LastSeq
	if !kept && !evicted {
		return false, nil
	}
	return r.ledger.Holds(ctx, c.Through)
}
