package daemon

import (
	"context"
	"maps"
	"path"
	"slices"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/decklog/decklog/daemon/internal/clusterstate"
	"github.com/decklog/decklog/daemon/internal/compare"
	"github.com/decklog/decklog/daemon/internal/helm"
	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/daemon/internal/reconcile"
	"github.com/decklog/decklog/daemon/internal/redact"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// An object's drift may clear or grow on record flapBurst times in a row, and then once each flapInterval.
// In between it stays on record as drifted. The repairs of a package have the same limit.
const (
	flapBurst    = 4
	flapInterval = 5 * time.Minute
)

// busyDelay is the pause before another comparison, after the cluster has shown that someone is at work on the package.
const busyDelay = 5 * time.Second

func newFlapLimit() *rate.Limiter { return rate.NewLimiter(rate.Every(flapInterval), flapBurst) }

// driftCheck compares one package with the cluster, and records the result. Only one goroutine runs it at a time.
type driftCheck struct {
	observer *driftObserver
	marks    driftMarks
	store    *clusterstate.Store
	// baselines are the releases as they were read when the package stood at head.
	baselines []*helm.Baseline
	head      events.Head
	limits    map[events.Object]*rate.Limiter
	repairs   *rate.Limiter
}

// driftLeft is what a comparison has left to do, and after what time.
type driftLeft struct {
	all     bool
	changed map[events.Object]bool
	after   time.Duration
	// removed is set if the package is gone.
	removed bool
}

func (o *driftObserver) newCheck(key events.Key) *driftCheck {
	return &driftCheck{
		observer: o, marks: driftMarks{changed: map[events.Object]bool{}}, limits: map[events.Object]*rate.Limiter{}, repairs: newFlapLimit(),
		store: &clusterstate.Store{Key: key, Target: o.site.Target, Home: (*home.Home)(o.Home), Clients: o.clients},
	}
}

func (c *driftCheck) run(ctx context.Context, marks driftMarks) (driftLeft, error) {
	p, err := c.observer.Home.Package(ctx, c.store.Key)
	if err != nil || !reconcile.Comparable(p) {
		return driftLeft{removed: err == nil && !p.Live() && !p.Unfinished()}, err // the end of what goes on will bring it back
	}
	marks.all = marks.all || p.Head != c.head
	if marks.all {
		if err := c.load(ctx, p); err != nil {
			return driftLeft{}, err
		}
	}
	wanted := func(o events.Object) bool { return marks.all || marks.changed[o] }
	found, repairable, err := c.compare(ctx, p, wanted)
	if err != nil {
		return driftLeft{}, err
	}
	covered := func(d events.Drift) bool {
		return slices.ContainsFunc(c.baselines, func(b *helm.Baseline) bool {
			return b.Release == d.Release && (d.OfRelease() || b.Drift == nil && b.Skipped == "" && wanted(d.Object))
		})
	}

	left := driftLeft{changed: map[events.Object]bool{}}
	news := c.admit(p, reconcile.DriftNews(p, found, covered), &left)
	if len(news) > 0 {
		current, err := c.store.RecordDrift(ctx, c.writer(), p, func(*projector.Package) []events.Payload { return news })
		if err != nil || !current {
			return driftLeft{all: true, after: busyDelay}, err
		}
	}
	if len(news) > 0 || marks.all {
		if err := c.showDrift(ctx); err != nil {
			return left, err
		}
	}
	return left, c.repair(ctx, repairable, &left)
}

// load reads the package's releases, and has their objects watched.
func (c *driftCheck) load(ctx context.Context, p *projector.Package) error {
	o := c.observer
	redactor := &redact.Redactor{}
	redactor.AddSecrets(o.site.Credentials()...)
	c.store.Helm = &helm.Client{Clients: o.clients, Key: p.Key, Redactor: redactor, Closed: func(string) bool { return false }}
	o.clients.Mapper.Reset() // the package may have brought kinds of its own

	releases := slices.DeleteFunc(p.Releases(), func(r events.Release) bool { return !o.observes(r.Namespace) })
	o.follow(ctx, c, releases, c.resources()) // so that no change to a release falls between reading and following it
	c.baselines, c.head = nil, events.Head{}
	for _, release := range releases {
		_, chart := p.Chart(release)
		baseline, err := c.store.Helm.Baseline(ctx, *chart)
		if err != nil {
			return err
		}
		c.baselines = append(c.baselines, baseline)
	}
	c.head = p.Head
	o.follow(ctx, c, releases, c.resources())
	return nil
}

func (c *driftCheck) resources() map[events.Object]schema.GroupVersionResource {
	all := map[events.Object]schema.GroupVersionResource{}
	for _, baseline := range c.baselines {
		maps.Copy(all, c.store.Helm.Resources(baseline))
	}
	return all
}

// compare returns the drift of the releases and of some objects. A release that another tool has changed is one drift, whatever became of its objects.
func (c *driftCheck) compare(ctx context.Context, p *projector.Package, wanted func(events.Object) bool) (found []events.Drift, repairable []events.Object, err error) {
	opts := helm.DriftOptions{
		FieldManager: helm.FieldManager(p.Definition.MadeByInstall()), Only: wanted, Masker: compare.Masker{Redactor: c.store.Helm.Redactor, PathsOnly: true},
	}
	for _, baseline := range c.baselines {
		if baseline.Drift != nil {
			found = append(found, *baseline.Drift)
			continue
		}
		objects, err := c.store.Helm.Drift(ctx, baseline, opts)
		if err != nil {
			return nil, nil, err
		}
		for _, d := range objects {
			found = append(found, d.Drift)
			if d.Unrepairable == "" {
				repairable = append(repairable, d.Object)
			}
		}
	}
	return found, repairable, nil
}

// admit returns the news that may go on record now, and leaves the objects of the rest for later. A new drift always may.
func (c *driftCheck) admit(p *projector.Package, news []events.Payload, left *driftLeft) []events.Payload {
	return slices.DeleteFunc(news, func(payload events.Payload) bool {
		var object events.Object
		switch payload := payload.(type) {
		case events.DriftCleared:
			object = payload.Object
		case events.DriftFound:
			if p.DriftOf(payload.Drift) != nil {
				object = payload.Object
			}
		}
		if object == (events.Object{}) {
			return false
		}
		if c.limits[object] == nil {
			c.limits[object] = newFlapLimit()
		}
		return !left.take(c.limits[object], object)
	})
}

// take reports whether a limit allows one more. If not, it leaves some objects until it does.
func (l *driftLeft) take(limit *rate.Limiter, objects ...events.Object) bool {
	if limit.Allow() {
		return true
	}
	for _, object := range objects {
		l.changed[object] = true
	}
	wait := time.Duration((1-limit.Tokens())*float64(flapInterval)) + time.Second
	if l.after == 0 || wait < l.after {
		l.after = wait
	}
	return false
}

func (c *driftCheck) writer() home.Writer {
	return home.Writer{Home: c.store.Home, Actor: c.observer.Actor, Conceal: c.store.Helm.Redactor.Conceal, Appended: c.observer.runner.Progress.Event}
}

func (c *driftCheck) showDrift(ctx context.Context) error {
	p, err := c.observer.Home.Package(ctx, c.store.Key)
	if err != nil || len(c.baselines) == 0 {
		return err
	}
	return c.store.ShowDrift(ctx, p)
}

// repair restores the package's objects if some can be, and the daemon was told to.
func (c *driftCheck) repair(ctx context.Context, repairable []events.Object, left *driftLeft) error {
	o := c.observer
	told := slices.ContainsFunc(o.Repair, func(pattern string) bool {
		matched, _ := path.Match(pattern, c.store.Key.Package)
		return matched
	})
	if !told || len(repairable) == 0 || !left.take(c.repairs, repairable...) {
		return nil
	}
	site, err := o.runner.Revisit(ctx, o.site.ID, o.site.Target)
	if err != nil {
		return err
	}
	req := o.Removal
	req.Site, req.Key = site, c.store.Key
	_, err = o.runner.Repair(ctx, req, true)
	return err
}
