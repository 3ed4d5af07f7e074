package reconcile_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/daemon/internal/reconcile"
	"github.com/decklog/decklog/events"
)

// Older ledgers hold removals whose uninstalls ran beside each other.
func TestRecoveryEndsAStoredRemovalThatOverlapped(t *testing.T) {
	w := newWorld(t)
	w.deploy(events.Keep, "one:a", "two:b", "three:c")
	start := must(reconcile.Remove(w.p, w.finalizing(), nil, nil)).Start
	c, b := &start.Steps[0], &start.Steps[2]
	b.Overlaps = true

	w.operation, w.tries = "removal", nil
	w.append(start)
	for _, step := range []*events.Step{c, b} {
		w.append(events.StepStarted{Step: *step, Try: 1})
		w.append(events.DeletionsRequested{StepRef: step.StepRef})
	}
	w.append(events.OperationResumed{})
	w.drive()

	assert.Equal(t, removed, w.state())
	assert.Equal(t, []string{"three/uninstall/c", "three/purge/c", "two/uninstall/b", "two/purge/b", "one/uninstall/a", "one/purge/a"}, w.tries)
}
