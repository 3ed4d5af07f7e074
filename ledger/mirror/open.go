package mirror

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/decklog/decklog/ledger/mirror/embedded"
)

// Open connects to the system that config names or, if it has no URL, to the
// embedded server of the store in dir. Unless another process runs that server,
// this one does so until the mirror is closed.
func Open(ctx context.Context, config Config, dir string) (*Mirror, error) {
	return open(ctx, config, dir, embedded.Join)
}

func open(ctx context.Context, config Config, dir string, acquire func(context.Context, string) (*embedded.Handle, error)) (*Mirror, error) {
	if config.URL != "" {
		return connectWithin(ctx, config)
	}
	server, err := acquire(ctx, dir)
	if err != nil {
		return nil, err
	}
	m, err := Connect(Config{URL: server.URL(), embedded: true})
	if err != nil {
		server.Release()
		return nil, err
	}
	m.embedded = server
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
		err = catchPanic(func() (err error) {
			m, err = Connect(config)
			return err
		})
	}()
	select {
	case <-connected:
		return m, err
	case <-ctx.Done():
		go closeAfter(connected, &m)
		return nil, fmt.Errorf("NATS at %s: %w", config.Server(), context.Cause(ctx))
	}
}

// closeAfter waits for a goroutine to be done, and closes the mirror that it has opened, if any.
func closeAfter(done <-chan struct{}, m **Mirror) {
	<-done
	if *m != nil {
		(*m).Close()
	}
}

var errPanic = errors.New("a bug in decklog: panic")

// catchPanic returns a panic in work as an error, so that a goroutine of the mirror cannot end the process.
func catchPanic(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v\n%s", errPanic, cause, debug.Stack())
		}
	}()
	return work()
}
