package home

import (
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"

	"github.com/decklog/decklog/events"
)

// turnsKept bounds a package's list of turns. The Lease of one that has dropped off it is waited out.
const turnsKept = 16

// Turn is one process's time as the owner of a package in a home.
//
// Turns are listed, newest first, in a file that each owner keeps open. A process that finds an
// earlier turn in that very file, on the same running kernel, knows that its owner writes no more:
// it is dead, or sees from [Turn.Over] that it has a successor. A path, a host name and a ledger's
// id prove nothing of the kind, since a copy of the home can have them all.
type Turn struct {
	ID string
	// Earlier lists the ids of the turns before it.
	Earlier []string
	// Place identifies the file and the kernel. Turns in a copy of the home have another.
	Place string

	file *os.File
}

// TakeTurn ends the turns of a package's earlier owners. The caller holds the package's lock, and closes the turn.
func (h *Home) TakeTurn(key events.Key) (*Turn, error) {
	file, err := os.OpenFile(h.runFile(key, turnsExt), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	t := &Turn{ID: rand.Text(), file: file}
	if err := t.begin(); err != nil {
		t.Close()
		return nil, fmt.Errorf("take a turn at %s: %w", key.Package, err)
	}
	return t, nil
}

func (t *Turn) begin() error {
	var stat syscall.Stat_t
	if err := syscall.Fstat(int(t.file.Fd()), &stat); err != nil {
		return err
	}
	boot, err := bootID()
	if err != nil {
		boot = t.ID // no other turn can then be shown to share the place
	}
	t.Place = events.Hash(fmt.Appendf(nil, "%s %d %d", boot, stat.Dev, stat.Ino))[:16]

	listed, err := io.ReadAll(t.file)
	if err != nil {
		return err
	}
	t.Earlier = strings.Fields(string(listed))
	t.Earlier = t.Earlier[:min(len(t.Earlier), turnsKept)]
	_, err = t.file.WriteAt([]byte(t.ID+"\n"+strings.Join(t.Earlier, "\n")+"\n"), 0)
	return err
}

// Over reports whether another process has taken a turn since. That can happen only if the package's lock file was deleted.
func (t *Turn) Over() bool {
	newest := make([]byte, len(t.ID))
	_, err := t.file.ReadAt(newest, 0)
	return err != nil || string(newest) != t.ID
}

// Close ends the turn.
func (t *Turn) Close() { _ = t.file.Close() }
