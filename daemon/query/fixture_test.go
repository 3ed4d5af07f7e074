package query_test

import (
	"context"
	"iter"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/ledger/mirror"
	"github.com/decklog/decklog/ledger/mirror/embedded"
)

var (
	shop = events.Key{Cluster: "east", StateNamespace: "zarf", Package: "shop"}
	blog = events.Key{Cluster: "west", StateNamespace: "zarf", Package: "blog"}
)

func targetOf(key events.Key) events.Target {
	return events.Target{Server: "https://" + key.Cluster + ".invalid", Endpoint: key.Cluster, UID: key.Cluster}
}

// recordDeploy appends the four events of a deploy of one chart, by the user
// "ci" as the Kubernetes user "<operation>-account". It returns the last.
func recordDeploy(ctx context.Context, home *operation.Home, key events.Key, id string, outcome events.Outcome) (events.Event, error) {
	step := events.Step{StepRef: events.StepRef{
		ID: "web/apply", Kind: events.StepApply, Component: "web", Chart: "nginx", Release: events.Release{Namespace: key.Package, Name: "web"},
	}}
	reason, message := events.ReasonDeployed, ""
	if outcome == events.Failed {
		reason, message = events.ReasonTimeout, "not ready in time"
	}
	var drafts []events.Event
	for _, payload := range []events.Payload{
		events.OperationStarted{
			Kind: events.Deploy, Generation: 1, Steps: []events.Step{step}, Deploys: []string{"web"},
			Target: targetOf(key), Origin: events.Origin{KubernetesUser: id + "-account"},
		},
		events.StepStarted{Step: step, Try: 1},
		events.StepFinished{StepRef: step.StepRef, Outcome: outcome, Reason: reason, Message: message},
		events.OperationFinished{Outcome: outcome, Reason: reason, Message: message},
	} {
		e, err := events.New(key, id, events.Actor{User: "ci", Host: "runner"}, payload)
		if err != nil {
			return events.Event{}, err
		}
		drafts = append(drafts, e)
	}
	sealed, err := home.Ledger.Append(ctx, func(*ledger.View) ([]events.Event, error) { return drafts, nil })
	if err != nil {
		return events.Event{}, err
	}
	return sealed[len(sealed)-1], nil
}

func newHome(t *testing.T) *operation.Home {
	t.Helper()
	home, err := operation.OpenHome(t.Context(), t.TempDir())
	require.NoError(t, err)
	return home
}

// deploy records a deploy, and returns the time at which it ended.
func deploy(t *testing.T, home *operation.Home, key events.Key, id string, outcome events.Outcome) time.Time {
	t.Helper()
	last, err := recordDeploy(t.Context(), home, key, id, outcome)
	require.NoError(t, err)
	return last.Time
}

// startNATS runs a server for the length of a test.
func startNATS(t *testing.T) mirror.Config {
	t.Helper()
	server, err := embedded.Start(t.TempDir())
	require.NoError(t, err)
	t.Cleanup(server.Stop)
	return mirror.Config{URL: server.URL()}
}

func publish(t *testing.T, nats mirror.Config, home *operation.Home) {
	t.Helper()
	m, err := mirror.Connect(nats)
	require.NoError(t, err)
	defer m.Close()
	require.NoError(t, m.Publisher(home.Ledger).Flush(t.Context()))
}

func seqs(t *testing.T, log iter.Seq2[events.Event, error]) (all []uint64) {
	t.Helper()
	for e, err := range log {
		require.NoError(t, err)
		all = append(all, e.Seq)
	}
	return all
}
