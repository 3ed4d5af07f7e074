package operation

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/decklog/decklog/daemon/internal/clusterstate"
	"github.com/decklog/decklog/daemon/internal/helm/history"
	"github.com/decklog/decklog/daemon/internal/rebuild"
	"github.com/decklog/decklog/daemon/internal/session"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/projector"
)

// Finding is what a comparison of the ledger with the cluster found. Its field State is a [SecretState], which
// Detail explains. Repair says what was done about it, and is empty if nothing was.
type Finding = clusterstate.Finding

// SecretState is how a package secret compares with the ledger.
type SecretState = clusterstate.SecretState

// The states of a package secret.
const (
	// InSync means that the secret says what the ledger does.
	InSync = clusterstate.InSync
	// Behind means that this ledger wrote the secret, and has moved on since.
	Behind = clusterstate.Behind
	// Missing means that a live package has no readable secret.
	Missing = clusterstate.Missing
	// Foreign means that Zarf or another ledger has written the secret.
	Foreign = clusterstate.Foreign
	// Busy means that an operation is under way, and will write the secret.
	Busy = clusterstate.Busy
)

// Check compares a package's secret with the ledger, and changes nothing.
func (r *Runner) Check(ctx context.Context, at *Site, key events.Key) (Finding, error) {
	return rebuild.Check(ctx, r.caller(), at, key)
}

// Rebuild makes a package's secret and Package resource match the ledger,
// after it has recorded what others did to them.
func (r *Runner) Rebuild(ctx context.Context, at *Site, key events.Key) (Finding, error) {
	return session.Read(ctx, r.caller(), at, key, rebuild.Run)
}

// Refresh records what others did to a package and to its releases, and leaves the secret as it is.
// While another process seems to be at work on the package, it records nothing: the finding is
// [Busy], and its field Unrecorded has the package as it is in the cluster.
func (r *Runner) Refresh(ctx context.Context, at *Site, key events.Key) (Finding, error) {
	return rebuild.Refresh(ctx, r.caller(), at, key)
}

// Maintain is like [Runner.Refresh], and also restores a secret that was
// clearly lost and keeps the Package resource up to date. It does not bring
// back a state namespace that somebody deleted.
func (r *Runner) Maintain(ctx context.Context, at *Site, key events.Key) (Finding, error) {
	return rebuild.Maintain(ctx, r.caller(), at, key)
}

// Observe appends what the ledger does not know yet of a release, given the
// metadata of all of Helm's records of it. To observe the same again adds nothing.
func (r *Runner) Observe(ctx context.Context, at *Site, name events.Release, records []metav1.ObjectMeta) error {
	var now []projector.Revision
	for _, secret := range records {
		record, ok := history.ReadRecord(secret)
		if !ok {
			continue
		}
		_, own, err := r.Home.PackageOf(ctx, record.Author)
		if err != nil {
			return err
		}
		now = append(now, projector.Revision{Revision: record.Revision, Status: record.Status, Since: record.Since, Own: own})
	}
	key := name.Key(at.ID)
	_, err := r.caller().Writer().Commit(ctx, key, func(v *ledger.View) (_ string, payloads []events.Payload, _ error) {
		known, err := projector.LoadRelease(v, key)
		if err != nil {
			return "", nil, err
		}
		for _, news := range known.Observe(now, at.Target) {
			payloads = append(payloads, news)
		}
		return "", payloads, nil
	})
	return err
}
