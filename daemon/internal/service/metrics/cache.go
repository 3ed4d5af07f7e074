package metrics

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/decklog/decklog/daemon/internal/parallel"
	"github.com/decklog/decklog/projector"
)

const (
	// scrapePatience is for how long after the start of a read scrapes wait for it. They then take the previous one.
	scrapePatience = time.Second
	// readTimeout ends a read that hangs. The first one of a long stream has to index all of it.
	readTimeout = 5 * time.Minute
	// restFactor is how many times as long as a read took the next one is put off, up to longestRest.
	restFactor  = 9
	longestRest = 10 * time.Second
)

// historyCache reads the history in the background, when a scrape asks for it. So scrapes are
// quick however long the history is or NATS hangs, and a daemon that nobody scrapes reads nothing.
type historyCache struct {
	read readFunc
	log  *slog.Logger

	mu   sync.Mutex
	last reading
	// ready is nil unless a read is under way. It is closed once that ends, or has outlasted scrapePatience.
	ready     <-chan struct{}
	cancel    context.CancelFunc
	restUntil time.Time
	running   sync.WaitGroup
}

// reading is the last history that could be read.
type reading struct {
	*history
	// checked is when it was last known to be current, and zero if none has been read.
	checked time.Time
	// failed is set if a later read has failed.
	failed bool
}

// teamPackages returns nil if the home has the better answer.
func (r reading) teamPackages() []*projector.Summary {
	if r.failed {
		return nil
	}
	return r.packages
}

func newHistoryCache(read readFunc) *historyCache {
	return &historyCache{read: read, log: slog.New(slog.DiscardHandler), last: reading{history: &history{}}}
}

// get returns the newest reading that it can have within [scrapePatience].
func (c *historyCache) get() reading {
	if ready := c.refresh(); ready != nil {
		<-ready
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.last
}

// refresh starts a read unless one is under way or has just ended. It returns c.ready.
func (c *historyCache) refresh() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	started, known := time.Now(), c.last.history
	if c.ready != nil || started.Before(c.restUntil) {
		return c.ready
	}
	ctx, cancel := context.WithTimeout(context.Background(), readTimeout)
	patience, done := context.WithTimeout(ctx, scrapePatience)
	c.ready, c.cancel = patience.Done(), cancel
	c.running.Go(func() {
		defer cancel()
		defer done()
		var read *history
		err := parallel.Safely(func() (err error) {
			read, err = c.read(ctx, known)
			return err
		})
		c.store(read, started, err)
	})
	return c.ready
}

func (c *historyCache) store(read *history, started time.Time, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ready = nil
	c.restUntil = time.Now().Add(min(restFactor*time.Since(started), longestRest))
	if err == nil {
		c.last = reading{history: read, checked: started}
		return
	}
	if !c.last.failed {
		c.log.Warn("the metrics of deploys are out of date", "error", err)
	}
	c.last.failed = true
}

// stop ends the read that is under way, if any.
func (c *historyCache) stop() {
	c.mu.Lock()
	if c.cancel != nil {
		c.cancel()
	}
	c.last.failed = true // so that the end of that read is no news for the log
	c.mu.Unlock()
	c.running.Wait()
}
