package mirror

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/decklog/decklog/ledger/filelock"
)

// Processes share an embedded server through two locks. Its host holds hostLock
// while it is up. Visitors share doorLock, which the host takes for itself to
// start and to stop, so a visitor never meets a server that is half there.
const (
	hostLock = "host.lock"
	doorLock = "door.lock"
	// hospitality is how long a host that wants to stop waits for its visitors.
	hospitality = 10 * time.Second
)

// Host connects to the system that config names or, if it has no URL, runs a
// server on the store in dir until the mirror is closed. It waits for any
// other process that does so.
func Host(ctx context.Context, config Config, dir string) (*Mirror, error) {
	return open(ctx, config, dir, host)
}

// Visit is like [Host], but uses another process's server while there is one.
func Visit(ctx context.Context, config Config, dir string) (*Mirror, error) {
	return open(ctx, config, dir, visit)
}

// entrance returns an embedded server's URL and what lets go of it, or [filelock.ErrHeld] to be tried again.
type entrance func(ctx context.Context, dir string) (url string, release func(), err error)

func open(ctx context.Context, config Config, dir string, enter entrance) (*Mirror, error) {
	if config.URL != "" {
		return connectWithin(ctx, config)
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	url, release, err := enter(ctx, dir)
	for errors.Is(err, filelock.ErrHeld) && pause(ctx) {
		url, release, err = enter(ctx, dir)
	}
	if err != nil {
		return nil, err
	}
	m, err := Connect(Config{URL: url, store: dir})
	if err != nil {
		release()
		return nil, err
	}
	m.release = release
	return m, nil
}

// connectWithin gives up when ctx ends. The client takes no context, and its
// first round of a cluster's servers can take seconds for each.
func connectWithin(ctx context.Context, config Config) (*Mirror, error) {
	var m *Mirror
	var err error
	connected := make(chan struct{})
	go func() {
		defer close(connected)
		m, err = Connect(config)
	}()
	select {
	case <-connected:
		return m, err
	case <-ctx.Done():
		go func() {
			if <-connected; m != nil {
				m.Close()
			}
		}()
		return nil, fmt.Errorf("NATS at %s: %w", config.Server(), context.Cause(ctx))
	}
}

func host(_ context.Context, dir string) (string, func(), error) {
	door, err := filelock.Try(filepath.Join(dir, doorLock), filelock.Exclusive)
	if err != nil {
		return "", nil, err
	}
	defer door.Release()
	hosting, err := filelock.Try(filepath.Join(dir, hostLock), filelock.Exclusive)
	if err != nil {
		return "", nil, err
	}
	server, err := StartEmbedded(dir)
	if err != nil {
		hosting.Release()
		return "", nil, err
	}
	return server.URL(), func() {
		ctx, cancel := context.WithTimeout(context.Background(), hospitality)
		defer cancel()
		if door, err := filelock.Acquire(ctx, filepath.Join(dir, doorLock), filelock.Exclusive); err == nil {
			defer door.Release()
		}
		server.Stop()
		hosting.Release()
	}, nil
}

func visit(ctx context.Context, dir string) (string, func(), error) {
	door, err := filelock.Acquire(ctx, filepath.Join(dir, doorLock), filelock.Shared)
	if err != nil {
		return "", nil, err
	}
	if !filelock.Held(filepath.Join(dir, hostLock)) {
		door.Release()
		return host(ctx, dir)
	}
	url, err := os.ReadFile(URLFile(dir))
	if err != nil {
		door.Release()
		return "", nil, err
	}
	return strings.TrimSpace(string(url)), door.Release, nil
}
