// Package helm checks, previews, installs, upgrades, rolls back, repairs and uninstalls Helm
// releases, in a way that can be stopped, observed and resumed. Each verb reads the release's [history], has [render]
// make the new revision and [change] decide what becomes of each object, and then has [report] word that or carries it out.
//
// Every step ends the same way, after a first run as after a crash: by going over
// Helm's records, and giving an unfinished one its final status.
package helm

import (
	"context"
	"sync"
	"sync/atomic"

	"helm.sh/helm/v3/pkg/release"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/helm/change"
	"github.com/decklog/decklog/daemon/internal/helm/history"
	"github.com/decklog/decklog/daemon/internal/helm/manifest"
	"github.com/decklog/decklog/daemon/internal/helm/render"
	"github.com/decklog/decklog/daemon/internal/helm/report"
	"github.com/decklog/decklog/daemon/internal/kube/compare"
	"github.com/decklog/decklog/daemon/internal/kube/health"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/daemon/internal/redact"
	"github.com/decklog/decklog/events"
)

// Config is what a [Client] works with.
type Config struct {
	Clients  *cluster.Clients
	Watches  *health.Watches
	Key      events.Key
	Redactor *redact.Redactor
	// Closed reports whether an operation is known to have ended. If nil, none is.
	Closed func(operation string) bool
}

// Client works on the releases of one package. To change them, its user must hold the package's Lease. Tries at different
// releases may run in parallel. It remembers the revisions that it has read and rendered, so it should serve one call.
type Client struct {
	clients  *cluster.Clients
	watches  *health.Watches
	key      events.Key
	redactor *redact.Redactor
	records  *history.Store
	renderer *render.Renderer

	// checked holds, by release, each chart that [Client.Check] has rendered and that has yet to be applied. charts has their objects.
	checked syncMap[events.Release, *render.Rendered]
	charts  change.Charts
	// ensured holds the namespaces that have been found or made, and supplied those that have been given the pull secrets.
	ensured, supplied syncMap[string, bool]
	// dataless holds the releases in which [Client.DataOfUninstall] has found no stored data, so that their removal need not look again.
	dataless syncMap[events.Release, bool]
	// marked holds, by the namespace that was searched, the objects that carry the marks of a release.
	marked syncMap[string, func() ([]object.Labelled, error)]
	// unlearned is why the last [Client.LearnOldSecrets] has failed, if it has.
	unlearned atomic.Pointer[error]
}

// New returns a client.
func New(config Config) *Client {
	if config.Closed == nil {
		config.Closed = func(string) bool { return false }
	}
	parser := &manifest.Parser{}
	return &Client{
		clients: config.Clients, watches: config.Watches, key: config.Key, redactor: config.Redactor,
		records:  history.NewStore(config.Clients, config.Key, config.Redactor, parser, config.Closed),
		renderer: render.New(config.Clients, config.Key, config.Redactor, parser),
	}
}

// Records returns the store through which the client reads Helm's records.
func (c *Client) Records() *history.Store { return c.records }

// reader returns a client for the objects that a call only looks at.
func (c *Client) reader() *object.Client { return object.NewClient(c.clients, c.watches, nil) }

func (c *Client) reporter(masker compare.Masker, sensitive bool) report.Reporter {
	masker.Redactor = c.redactor
	return report.Reporter{Namer: c.reader(), Masker: masker, Sensitive: sensitive}
}

// complete adds to a task what the client knows.
func (c *Client) complete(task change.Task) change.Task {
	task.Package, task.Charts = c.key, &c.charts
	task.NoData = task.Operation == events.Remove && c.dataless.get(task.Step.Release)
	return task
}

// Histories holds some releases as they were before an operation, for its checks. It may be nil.
type Histories map[events.Release]*history.History

// ReadAhead reads those releases of some steps that take fewer requests together.
func (c *Client) ReadAhead(ctx context.Context, operation events.OperationKind, steps []events.Step) Histories {
	var names []events.Release
	for _, step := range steps {
		if change.MayGoByOutlines(operation, step) {
			names = append(names, step.Release)
		}
	}
	return c.records.ReadMany(ctx, names)
}

// historyFor reads as much of a release's history as a step needs from its start.
func (c *Client) historyFor(ctx context.Context, operation events.OperationKind, step events.Step) (*history.History, error) {
	switch {
	case step.Kind == events.StepPurge:
		return c.records.ReadSince(ctx, step.Release, release.StatusUninstalled)
	case change.MayGoByOutlines(operation, step):
		return c.records.ReadSince(ctx, step.Release, release.StatusDeployed)
	}
	return c.records.Read(ctx, step.Release)
}

// syncMap is a [sync.Map] with types. The zero value stands for a missing one.
type syncMap[K comparable, V any] struct{ sync.Map }

func (m *syncMap[K, V]) get(key K) V {
	found, _ := m.Load(key)
	value, _ := found.(V)
	return value
}
