package embedded

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/decklog/decklog/ledger/filelock"
	"github.com/decklog/decklog/ledger/mirror/internal/wait"
)

// Processes share a server through two locks. Its host holds hostLock while it is up.
// Clients share clientLock, which the host takes exclusively to start and to
// stop, so no client connects to a server that is starting or stopping.
const (
	hostLock   = "host.lock"
	clientLock = "door.lock"
	// clientDrainTimeout is how long a host that wants to stop waits for its clients.
	clientDrainTimeout = 10 * time.Second
)

// Handle is one process's use of the server of a store. The server stays up
// until the handle is released.
type Handle struct {
	dir, url string
	// server is nil if another process runs it. The lock is then clientLock, and otherwise hostLock.
	server *Server
	lock   *filelock.Lock
	// copied is set if dir is a temporary copy of a store.
	copied bool
}

// Host runs a server on the store in dir. It waits, for a minute at most, for
// any other process that does so.
func Host(ctx context.Context, dir string, guests ...Guest) (*Handle, error) {
	return acquire(ctx, dir, func(dir string) (*Handle, error) { return tryHost(dir, guests...) })
}

// Join is like [Host], but uses another process's server while there is one. Of a
// store that may not be written it otherwise serves a copy, so what is published there is lost.
func Join(ctx context.Context, dir string) (*Handle, error) { return acquire(ctx, dir, tryJoin) }

func acquire(ctx context.Context, dir string, try func(dir string) (*Handle, error)) (h *Handle, err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	holder := "the process that holds the embedded NATS server in " + dir
	err = wait.WhileBusy(ctx, holder, wait.LockTimeout, filelock.ErrHeld, func() (err error) {
		h, err = try(dir)
		return err
	})
	return h, err
}

func tryHost(dir string, guests ...Guest) (*Handle, error) {
	clients, err := filelock.Try(filepath.Join(dir, clientLock), filelock.Exclusive)
	if err != nil {
		return nil, err
	}
	defer clients.Release()
	hosting, err := filelock.Try(filepath.Join(dir, hostLock), filelock.Exclusive)
	if err != nil {
		return nil, err
	}
	server, err := Start(dir, guests...)
	if err != nil {
		hosting.Release()
		return nil, err
	}
	return &Handle{dir: dir, url: server.URL(), server: server, lock: hosting}, nil
}

func tryJoin(dir string) (*Handle, error) {
	clients, err := filelock.Try(filepath.Join(dir, clientLock), filelock.Shared)
	if err != nil {
		return nil, err
	}
	if !filelock.Held(filepath.Join(dir, hostLock)) {
		clients.Release()
		return tryHostOrCopy(dir)
	}
	url, err := os.ReadFile(URLFile(dir))
	if err != nil {
		clients.Release()
		return nil, err
	}
	return &Handle{dir: dir, url: strings.TrimSpace(string(url)), lock: clients}, nil
}

func tryHostOrCopy(dir string) (*Handle, error) {
	if unix.Access(dir, unix.W_OK) == nil {
		return tryHost(dir)
	}
	copied, err := os.MkdirTemp("", "decklog-nats-")
	if err == nil {
		err = os.CopyFS(copied, os.DirFS(dir))
	}
	var h *Handle
	if err == nil {
		h, err = tryHost(copied)
	}
	if err != nil {
		return nil, fmt.Errorf("copy the read-only store %s: %w", dir, errors.Join(err, os.RemoveAll(copied)))
	}
	h.copied = true
	return h, nil
}

// URL returns the server's address, with its token.
func (h *Handle) URL() string { return h.url }

// Sync puts on disk all that the server has acknowledged, whichever process runs it.
func (h *Handle) Sync() error { return syncStore(h.dir) }

// RestartIfBroken returns what is wrong with a server that this process runs, if anything,
// and then has restarted it at the same address. After one failed write, as on a
// full disk, NATS stores nothing more until it is restarted.
func (h *Handle) RestartIfBroken() error {
	if h.server == nil {
		return nil
	}
	return h.server.restartIfBroken()
}

// Release ends the use of the server. A host first gives its clients some
// seconds to finish, and then stops the server.
func (h *Handle) Release() {
	if h.server != nil {
		ctx, cancel := context.WithTimeout(context.Background(), clientDrainTimeout)
		defer cancel()
		if clients, err := filelock.Acquire(ctx, filepath.Join(h.dir, clientLock), filelock.Exclusive); err == nil {
			defer clients.Release()
		}
		h.server.Stop()
	}
	h.lock.Release()
	if h.copied {
		_ = os.RemoveAll(h.dir)
	}
}
