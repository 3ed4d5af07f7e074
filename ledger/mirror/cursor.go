package mirror

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/renameio/v2"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
)

// cursor remembers how much of a ledger a stream holds. Losing it costs one
// reading of the stream, and nothing else.
type cursor struct {
	Server string `json:"server"`
	// Through is the event up to which the stream has every one.
	Through events.Head `json:"through"`
	// At and Hash are the place and the hash of the ledger's last message then.
	At   uint64 `json:"at"`
	Hash string `json:"hash"`
}

// Lag is how many of a ledger's events a system has yet to acknowledge.
type Lag struct {
	Server string `json:"server"`
	Events uint64 `json:"lag"`
}

// LagOf contacts no server. For a config without a URL, it reports on the
// system that the ledger was last published to, which a daemon may have chosen.
func LagOf(ctx context.Context, l *ledger.Ledger, config Config) (Lag, error) {
	path := cursorPath(l, config)
	if config.URL == "" {
		var written time.Time
		all, _ := os.ReadDir(cursorDir(l))
		for _, entry := range all {
			if info, err := entry.Info(); err == nil && strings.HasPrefix(entry.Name(), l.ID()) && info.ModTime().After(written) {
				path, written = filepath.Join(cursorDir(l), entry.Name()), info.ModTime()
			}
		}
	}
	c := readCursor(path)
	last, err := l.Last(ctx)
	return Lag{cmp.Or(c.Server, config.Server()), last.Head.Seq - min(c.Through.Seq, last.Head.Seq)}, err
}

func cursorDir(l *ledger.Ledger) string { return filepath.Join(filepath.Dir(l.Path()), "mirror") }

func cursorPath(l *ledger.Ledger, config Config) string {
	return filepath.Join(cursorDir(l), l.ID()+"-"+events.Hash([]byte(config.Server()))[:16]+".json")
}

func readCursor(path string) (c cursor) {
	if text, err := os.ReadFile(path); err != nil || json.Unmarshal(text, &c) != nil {
		return cursor{}
	}
	return c
}

func (c cursor) write(path string) error {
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

// stands reports whether both sides still have what the cursor says. A stream
// can lose what it acknowledged, and a ledger can be swapped for an older copy.
func (c cursor) stands(ctx context.Context, stream jetstream.Stream, l *ledger.Ledger) (bool, error) {
	if c.At == 0 {
		return false, nil
	}
	asking, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	msg, err := stream.GetMsg(asking, c.At)
	if errors.Is(err, jetstream.ErrMsgNotFound) || err == nil && events.Hash(msg.Data) != c.Hash {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return l.Holds(ctx, c.Through)
}
