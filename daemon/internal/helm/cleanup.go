package helm

import (
	"context"
	"slices"

	"github.com/decklog/decklog/events"
)

// cleanUp deletes the objects that a failed upgrade made, under --cleanup-on-fail. It keeps stored data, what
// an uninstall would, and after a cancel all. What it fails to delete stays on record, for the next upgrade to prune.
func (r *revision) cleanUp(ctx context.Context) {
	plain := r.Style.Plain
	if plain == nil || !plain.CleanupOnFail || r.Step.Kind != events.StepApply || !r.installation.upgrades() || r.Stop.Err() != nil {
		return
	}
	// The failure may have been the timeout.
	limited, cancel := r.limit(ctx)
	defer cancel()
	w := r.newWork(limited, r.Try, r.history)
	w.Policy.DeleteData = false // that is for a deploy that succeeds
	w.remaining = r.before.deployed
	for _, t := range slices.Backward(r.targets) {
		if !t.created || isCRD(t.Object) {
			continue
		}
		if err := w.deleteCreated(t.Object); err != nil {
			r.Warn("cannot clean up: " + err.Error())
		}
	}
	r.kept = append(r.kept, w.kept...)
}

func (w *work) deleteCreated(o events.Object) error {
	found, err := w.inspect(o)
	if err != nil || found.state != owned {
		return err
	}
	if stays, err := w.keepsData(found.Seen); stays || err != nil {
		return err
	}
	weighed := []finding{found}
	if err := w.keepSecrets(weighed, w.findSecretUse); err != nil || weighed[0].data.stays {
		w.reportData(weighed[0].judged())
		return err
	}
	return w.delete(found.Subject)
}
