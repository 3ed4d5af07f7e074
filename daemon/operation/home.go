package operation

import (
	"context"
	"os"
	"path/filepath"

	"github.com/decklog/decklog/daemon/internal/badinput"
	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/daemon/internal/site"
	"github.com/decklog/decklog/projector"
)

// Home is the folder that holds a ledger and the locks of those who share it. Its field Dir is that
// folder, and its field Ledger the [ledger.Ledger].
//
// Its methods Package, Packages and Summaries return the state of packages. Stale compares that with a
// cluster's package secrets, and Recognize finds a cluster among those on record.
type Home = site.Home

// Stale is a package that has changed in its cluster since a ledger last saw it, or that the ledger has never seen.
type Stale = site.Stale

// DefaultHomeDir returns the home that the command line uses unless it is told
// otherwise: $DECKLOG_HOME, $XDG_STATE_HOME/decklog or ~/.local/state/decklog.
func DefaultHomeDir() (string, error) {
	if dir := os.Getenv("DECKLOG_HOME"); dir != "" {
		return dir, nil
	}
	if state := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(state) {
		return filepath.Join(state, "decklog"), nil
	}
	user, err := os.UserHomeDir()
	if err != nil {
		return "", badinput.Errorf("there is no place for the ledger: %w; set DECKLOG_HOME or pass --home", err)
	}
	return filepath.Join(user, ".local", "state", "decklog"), nil
}

// OpenHome opens the home in dir, and creates it if need be.
func OpenHome(ctx context.Context, dir string) (*Home, error) {
	return site.OpenHome(ctx, dir)
}

// NATSDir returns the folder of the embedded NATS server of the home in dir.
func NATSDir(dir string) string { return home.NATSDir(dir) }

// Read answers a query of the projector's from a home's current state.
func Read[T any](ctx context.Context, h *Home, query func(projector.Store) (T, error)) (T, error) {
	return home.Read(ctx, h.Home, query)
}
