// Package notify tells people of failures, interruptions and drift. It reads the daemon's mirror from a cursor, makes
// one message of the several events that may tell of an incident, and delivers the messages from a queue in the home.
package notify

import (
	"context"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/decklog/decklog/daemon/internal/parallel"
	"github.com/decklog/decklog/daemon/internal/retry"
	"github.com/decklog/decklog/daemon/webhook"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/ledger/mirror"
	"github.com/decklog/decklog/projector"
	"github.com/decklog/decklog/projector/secret"
)

const (
	// interval is the time between two looks at the stream, and at the outbox.
	interval = 500 * time.Millisecond
	// reopenInterval is the time between two attempts to open the service's file.
	reopenInterval = 10 * time.Second
	// startupLooks is how many looks at the mirror may fail unreported, while the daemon starts its embedded server.
	startupLooks = 10
)

// Config says whom to tell, and of what.
type Config struct {
	// Webhook is nil if nobody is to be told.
	Webhook *webhook.Client
	// Successes adds the successful operations that changed something.
	Successes bool
	// NextSteps, if set, words what a person on another machine can do. It must not change the package.
	NextSteps func(Situation) []string
}

// Situation is what a message is about.
type Situation struct {
	Package *projector.Package
	// Cluster is the name of the package's cluster. Context is a context by which someone has reached it, or empty.
	Cluster, Context string
	// Drifted is set if the news is of drift.
	Drifted bool
}

// Service is the daemon's service that notifies.
type Service struct {
	Config
	Sources
	Log *slog.Logger

	backOff          retry.Policy
	reading, posting trouble
	// store is set while the file is open.
	store              atomic.Pointer[store]
	delivered, dropped prometheus.Counter
}

// Sources is where the service learns what has happened.
type Sources struct {
	// Ledger is the home's. The service keeps its file beside it.
	Ledger *ledger.Ledger
	// Mirror connects to the daemon's mirror.
	Mirror func(context.Context) (*mirror.Mirror, error)
	// Secrets, if set, reads the package secrets of the cluster that the daemon serves.
	Secrets func(context.Context) ([]*secret.Stored, events.Target, error)
}

// New returns a service that has not opened its file.
func New(config Config, sources Sources, log *slog.Logger) *Service {
	if config.NextSteps == nil {
		config.NextSteps = func(Situation) []string { return nil }
	}
	counter := func(name, help string) prometheus.Counter {
		return prometheus.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	return &Service{
		Config: config, Sources: sources, Log: log, backOff: backOff,
		reading:   trouble{warning: "cannot read the mirror for notifications, and will try again"},
		posting:   trouble{warning: "cannot deliver a notification, and will try again"},
		delivered: counter("decklog_notifications_delivered_total", "Notifications that the webhook has taken."),
		dropped:   counter("decklog_notifications_dropped_total", "Notifications that the webhook has rejected for good."),
	}
}

// Metrics returns the service's collectors.
func (s *Service) Metrics() []prometheus.Collector {
	gauge := func(name, help string, value func() float64) prometheus.Collector {
		return prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, value)
	}
	return []prometheus.Collector{
		s.delivered, s.dropped,
		gauge("decklog_notifications_waiting", "Notifications that are yet to be delivered.", s.waiting),
		gauge("decklog_notifications_failing", "1 while the webhook, or the mirror that notifications come from, is failing.", s.failing),
	}
}

func (s *Service) waiting() (count float64) {
	if st := s.store.Load(); st != nil {
		_ = st.view(func(t *txn) { count = float64(outbox.count(t)) }) // it fails only if the service has just stopped
	}
	return count
}

func (s *Service) failing() float64 {
	if s.reading.last.Load() != nil || s.posting.last.Load() != nil {
		return 1
	}
	return 0
}

// Prepare returns the function that runs the service until its context ends. That outlasts every failure, since the daemon
// has other work. At the first start Prepare notes what is history, so the daemon must not have begun that work.
func (s *Service) Prepare(ctx context.Context) (run func(context.Context) error) {
	err := s.open(ctx)
	return func(ctx context.Context) error {
		for err != nil {
			s.posting.report(s.Log, err)
			if retry.Pause(ctx, reopenInterval) != nil {
				return nil //nolint:nilerr // the daemon is stopping
			}
			err = s.open(ctx)
		}
		s.Log.Info("notifying", "successes", s.Successes)
		return s.run(ctx)
	}
}

func (s *Service) open(ctx context.Context) error {
	st, err := openStore(filepath.Join(filepath.Dir(s.Ledger.Path()), "notify.db"))
	if err != nil {
		return err
	}
	err = st.update(func(t *txn) {
		if _, begun := loadCursor(t); !begun {
			s.begin(ctx, t)
		}
	})
	if err != nil {
		_ = st.db.Close() // the first error says more
		return err
	}
	s.store.Store(st)
	return nil
}

// begin marks as history what the home and the cluster hold. The stream's turn comes when it is first reached.
func (s *Service) begin(ctx context.Context, t *txn) {
	cursor{Current: time.Now()}.save(t)
	last, err := s.Ledger.Last(ctx)
	t.note(err)
	ledgers.put(t, keyOf(s.Ledger.ID()), ledgerState{History: last.Head.Seq})
	for e, err := range s.Ledger.Events(ctx, ledger.Query{Type: events.TypeLedgerRestored}) {
		t.note(err)
		if parent, restored := e.Parent(); restored {
			ledgers.put(t, keyOf(parent.Ledger), ledgerState{History: parent.Head.Seq})
		}
	}
	if s.Secrets == nil {
		return
	}
	stored, target, err := s.Secrets(ctx)
	if err != nil {
		s.Log.Warn("cannot read the packages, so those that are failing already will count as news", "error", err)
	}
	for _, one := range stored {
		record := one.Package.Record
		record.Phase = one.Phase()
		raiseFloor(t, lifeOf(one.Package.Key, one.Package.FirstDeployed, target), record, one.Operation != "")
	}
}

// run reads and delivers until ctx ends, and closes the file.
func (s *Service) run(ctx context.Context) error {
	st := s.store.Load()
	var running sync.WaitGroup
	running.Go(func() { s.follow(ctx, st) })
	repeat(ctx, s.Log, &s.posting, func() error { return s.deliverAll(ctx, st) })
	running.Wait()
	s.store.Store(nil)
	return st.db.Close()
}

func (s *Service) follow(ctx context.Context, st *store) {
	f := follower{store: st, reader: &reader{Config: s.Config}, log: s.Log}
	var m *mirror.Mirror
	looks := 0
	repeat(ctx, s.Log, &s.reading, func() (err error) {
		looks++
		if m == nil {
			if m, err = s.Mirror(ctx); err != nil && looks <= startupLooks {
				return nil // a lasting error is reported at a later look
			} else if err != nil {
				return err
			}
		}
		if err := f.catchUp(ctx, m); err != nil {
			m.Close() // an embedded server may come back at another address
			m = nil
			return err // the drafts wait too, since the rest of their incidents may be in the stream
		}
		return f.releaseDue(time.Now())
	})
	if m != nil {
		m.Close()
	}
}

// repeat does some work at intervals until ctx ends, and reports how it goes.
func repeat(ctx context.Context, log *slog.Logger, state *trouble, work func() error) {
	for {
		err := parallel.Safely(work)
		if ctx.Err() == nil {
			state.report(log, err)
		}
		if retry.Pause(ctx, interval) != nil {
			return
		}
	}
}

// trouble is whether some work is failing.
type trouble struct {
	warning string
	// last is the text of the error, or nil.
	last atomic.Pointer[string]
}

// report takes the result of an attempt, and logs an error unless it repeats the last.
func (t *trouble) report(log *slog.Logger, err error) {
	if err == nil {
		t.last.Store(nil)
		return
	}
	text := err.Error()
	if last := t.last.Swap(&text); last == nil || *last != text {
		log.Warn(t.warning, "error", err)
	}
}
