package observe

import (
	"context"
	"maps"
	"path"
	"slices"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/clusterstate"
	"github.com/decklog/decklog/daemon/internal/drift"
	"github.com/decklog/decklog/daemon/internal/helm"
	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/daemon/internal/reconcile"
	"github.com/decklog/decklog/daemon/internal/redact"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/daemon/timescale"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// busyDelay is the pause before another comparison, after the cluster has shown that someone is at work on the package.
var busyDelay = timescale.Of(5 * time.Second)

// checks is what the checks of all packages in one cluster share.
type checks struct {
	runner        *operation.Runner
	site          *operation.Site
	clients       *cluster.Clients
	observed      namespaces
	repairGlobs   []string
	repairRequest operation.Request
}

// of returns the check of a package, which tells follow what to watch.
func (c *checks) of(key events.Key, follow func(footprint)) *check {
	one := &check{shared: c, key: key, follow: follow, flaps: flapLimits{}}
	if matchesAny(c.repairGlobs, key.Package) {
		one.repairs = newFlapLimit()
	}
	return one
}

func matchesAny(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		matched, _ := path.Match(glob, name)
		return matched
	})
}

// check compares one package with the cluster, and records the result. Only one goroutine runs it at a time.
type check struct {
	shared *checks
	key    events.Key
	follow func(footprint)
	flaps  flapLimits
	// repairs is nil unless the package is to be repaired.
	repairs *rate.Limiter

	// deployed is the releases as they were read when the package stood at head. The redactor knows their secrets.
	deployed  *drift.Deployed
	head      events.Head
	redactor  *redact.Redactor
	resources map[events.Object]schema.GroupVersionResource
}

func (c *check) run(ctx context.Context, marked marks) (remainder, error) {
	p, err := c.shared.runner.Home.Package(ctx, c.key)
	if err != nil {
		return remainder{}, err
	}
	// Skip a package with an open operation. It is queued again when that operation finishes.
	if !reconcile.Comparable(p) {
		return remainder{removed: !p.Live() && !p.Unfinished()}, nil
	}
	reload := marked.all || c.deployed == nil || p.Head != c.head
	if reload {
		c.redactor = &redact.Redactor{}
		c.redactor.AddSecrets(c.shared.site.Credentials()...)
	}
	client, store, writer := c.open()
	if reload {
		if err := c.load(ctx, client, p); err != nil {
			return remainder{}, err
		}
	}
	selected := func(o events.Object) bool { return reload || marked.objects[o] }
	found, err := c.deployed.CompareForRecord(ctx, client, selected)
	if err != nil {
		return remainder{}, err
	}

	var left remainder
	news := reconcile.DriftNews(p, found.All(), func(d events.Drift) bool { return found.Covers(d, selected) })
	news = c.flaps.admit(p, news, &left)
	if len(news) > 0 {
		current, err := store.RecordDrift(ctx, writer, p, func(*projector.Package) []events.Payload { return news })
		if err != nil || !current {
			return remainder{marks: marks{all: true}, after: busyDelay}, err
		}
	}
	if len(news) > 0 || reload {
		if err := c.showDrift(ctx, store); err != nil {
			return left, err
		}
	}
	err = c.repair(ctx, found.Repairable(true), &left)
	return left, err
}

// open returns what one run reads and writes through. A Helm client holds on to what it has read, so none outlasts a run.
func (c *check) open() (*helm.Client, *clusterstate.Store, home.Writer) {
	runner, clients := c.shared.runner, c.shared.clients
	client := helm.New(helm.Config{Clients: clients, Key: c.key, Redactor: c.redactor})
	store := &clusterstate.Store{Key: c.key, Target: c.shared.site.Target, Home: runner.Home.Home, Clients: clients, Helm: client}
	return client, store, home.Writer{Home: store.Home, Actor: runner.Actor, Conceal: c.redactor.Conceal, Appended: runner.Progress.Event}
}

// load reads the package's releases in the observed namespaces, and has their objects watched.
func (c *check) load(ctx context.Context, client *helm.Client, p *projector.Package) (err error) {
	c.shared.clients.Mapper.Reset() // the package may have brought kinds of its own
	releases := slices.DeleteFunc(p.Releases(), func(r events.Release) bool { return !c.shared.observed.include(r.Namespace) })
	c.follow(footprint{releases, c.resources}) // so that no change to a release falls between reading and following it
	c.deployed, err = drift.Read(ctx, client, p, releases)
	if err != nil {
		return err
	}
	c.head = p.Head
	c.resources = map[events.Object]schema.GroupVersionResource{}
	for _, baseline := range c.deployed.Baselines {
		maps.Copy(c.resources, client.Resources(baseline))
	}
	c.follow(footprint{releases, c.resources})
	return nil
}

// showDrift updates the Package resource, unless none of the package's releases is observed.
func (c *check) showDrift(ctx context.Context, store *clusterstate.Store) error {
	if len(c.deployed.Baselines) == 0 {
		return nil
	}
	p, err := c.shared.runner.Home.Package(ctx, c.key)
	if err != nil {
		return err
	}
	return store.ShowDrift(ctx, p)
}

// repair restores the package's objects, if it is to be repaired and its limit allows.
func (c *check) repair(ctx context.Context, repairable []events.Drift, left *remainder) error {
	if c.repairs == nil || len(repairable) == 0 {
		return nil
	}
	if !c.repairs.Allow() {
		for _, d := range repairable {
			left.postpone(d.Object, c.repairs)
		}
		return nil
	}
	site, err := c.shared.runner.Revisit(ctx, c.shared.site.ID, c.shared.site.Target)
	if err != nil {
		return err
	}
	req := c.shared.repairRequest
	req.Site, req.Key = site, c.key
	_, err = c.shared.runner.Repair(ctx, req, true)
	return err
}
