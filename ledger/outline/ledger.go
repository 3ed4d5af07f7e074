package outline

import (
	"context"
	"os"
	"path/filepath"
	"strconv"

	"github.com/google/renameio/v2"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/ledger/internal/packed"
)

// storedPage is a full page in the folder beside a ledger. Its file is named for the number of the event before it.
type storedPage struct {
	Version string
	// Last is its last event, whose hash covers all the others.
	Last events.Head
	Page Page
}

// AddLedger adds a ledger's events after a number, and returns the number of the last. It keeps
// each full page in the folder "outlines" beside the ledger, if it may, and reads only the events that those lack.
func (s *Set) AddLedger(ctx context.Context, l *ledger.Ledger, after uint64) (uint64, error) {
	// A page that starts elsewhere than at the end of another would never be looked for.
	keep := after == 0
	for {
		file := filepath.Join(filepath.Dir(l.Path()), "outlines", strconv.FormatUint(after, 10))
		stored := loadPage(ctx, l, file, after)
		if stored == nil {
			var err error
			if stored, err = readPage(ctx, l, after); err != nil {
				return after, err
			}
			if keep && stored.Page.Full() {
				_ = stored.save(file) // the next reader outlines those events again
			}
		}
		s.Add(&stored.Page)
		after = stored.Last.Seq
		if !stored.Page.Full() {
			return after, nil
		}
	}
}

// loadPage returns nil unless a file has a page of the ledger as it is now.
func loadPage(ctx context.Context, l *ledger.Ledger, file string, after uint64) *storedPage {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil
	}
	stored := packed.Decode[storedPage](data)
	if stored.Version != Version || stored.Last.Seq <= after {
		return nil
	}
	var last events.Event
	err = l.View(ctx, func(v *ledger.View) (err error) {
		if stored.Last.Seq <= v.Head().Seq {
			last, err = v.Event(stored.Last.Seq)
		}
		return err
	})
	if err != nil || last.Head() != stored.Last {
		return nil
	}
	return stored
}

func readPage(ctx context.Context, l *ledger.Ledger, after uint64) (*storedPage, error) {
	stored, last := &storedPage{Version: Version}, events.Event{Seq: after}
	for e, err := range l.Events(ctx, ledger.Query{After: after}) {
		if err != nil {
			return nil, err
		}
		stored.Page.Add(e, 0)
		last = e
		if stored.Page.Full() {
			break
		}
	}
	stored.Last = last.Head()
	return stored, nil
}

func (p *storedPage) save(file string) error {
	data, err := packed.Encode(p)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(file, data, 0o600)
}
