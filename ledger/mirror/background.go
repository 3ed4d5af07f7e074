package mirror

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/ledger/mirror/embedded"
	"github.com/decklog/decklog/ledger/mirror/internal/wait"
)

const reopenInterval = 10 * time.Second

// PublishInBackground runs a ledger's [Publisher] in a goroutine, so that its caller never
// waits for NATS. If config has no URL, it hosts the embedded server of the store in dir.
// Calling finish sends what is left until its context ends, and returns an error if some still is.
// A context from [WithNotice] then hears of the stream's risks.
func PublishInBackground(l *ledger.Ledger, config Config, dir string, log *slog.Logger) (finish func(context.Context) error) {
	// An attempt to connect outlasts running, since finish needs the connection.
	running, stop := context.WithCancel(context.Background())
	opening, abandon := context.WithCancel(WithNotice(context.Background(), func(text string) { log.Warn(text) }))

	var m *Mirror
	work := func() error {
		err := wait.Retry(running, reopenInterval, func(error) bool { return true }, func() (err error) {
			m, err = open(opening, config, dir, func(ctx context.Context, dir string) (*embedded.Handle, error) { return embedded.Host(ctx, dir) })
			if err != nil && opening.Err() == nil {
				log.Error("events are not mirrored", "error", err)
			}
			return err
		})
		if err != nil {
			return err
		}
		if config.URL == "" {
			log.Info("the embedded NATS server is up", "urlFile", embedded.URLFile(dir))
		}
		m.Publisher(l).Run(running, log)
		return nil
	}

	var err error
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		if err = catchPanic(work); errors.Is(err, errPanic) {
			log.Error("events are not mirrored", "error", err)
		}
	}()

	return func(ctx context.Context) error {
		defer abandon()
		stop()
		select {
		case <-stopped:
			defer closeAfter(stopped, &m)
		case <-ctx.Done():
			go closeAfter(stopped, &m)
			return fmt.Errorf("NATS at %s: no answer in time", config.Server())
		}
		if err != nil {
			return err
		}
		if config.tunnel != nil && config.tunnel.Impatient {
			if m, err = m.orRedialed(ctx); err != nil {
				return err
			}
		}
		if m.dialer != nil {
			defer context.AfterFunc(ctx, m.dialer.end)()
		}
		m.warning = sync.Once{} // so far only the log has been told
		return m.Publisher(l).syncUntilDone(ctx, incremental)
	}
}
