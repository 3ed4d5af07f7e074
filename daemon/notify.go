package daemon

import (
	"context"
	"time"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/inventory"
	"github.com/decklog/decklog/daemon/internal/service/notify"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger/mirror"
	"github.com/decklog/decklog/projector/secret"
)

// NotifyConfig says whom a long-running daemon tells of failures, interruptions and drift.
type NotifyConfig = notify.Config

// NotifySituation is what [NotifyConfig] is asked for the next steps of.
type NotifySituation = notify.Situation

// secretsTimeout is how long a first start with notifications may hold up the daemon's other work.
const secretsTimeout = 10 * time.Second

// notifier returns the service that tells people of what a mirror shows. The caller has the home, and has started no other service.
func (d *daemon) notifier(ctx context.Context, config NotifyConfig) service {
	cfg := d.config
	sources := notify.Sources{
		Ledger: cfg.Home.Ledger,
		Mirror: func(ctx context.Context) (*mirror.Mirror, error) {
			history, err := d.history(ctx)
			if err != nil {
				return nil, err
			}
			return mirror.Attach(ctx, history, operation.NATSDir(cfg.Home.Dir))
		},
	}
	if d.watcher.Own != nil {
		sources.Secrets = d.packageSecrets
	}
	s := notify.New(config, sources, cfg.Log)
	d.metrics.Register(s.Metrics()...)
	return s.Prepare(ctx)
}

// packageSecrets reads those in the daemon's own state namespace.
func (d *daemon) packageSecrets(ctx context.Context) ([]*secret.Stored, events.Target, error) {
	ctx, cancel := context.WithTimeout(ctx, secretsTimeout)
	defer cancel()
	site, err := d.reachOwn(ctx)
	if err != nil {
		return nil, events.Target{}, err
	}
	clients, err := site.Connect(ctx, cluster.Options{})
	if err != nil {
		return nil, events.Target{}, err
	}
	stored, _, err := inventory.List(ctx, clients, inventory.Selection{Namespace: d.config.StateNamespace})
	return stored, site.Target, err
}
