package reconcile_test

import (
	"flag"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/decklog/decklog/daemon/internal/reconcile"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// TestMain fixes the seed, so that runs repeat. -rapid.seed=0 explores instead.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// TestAnyHistoryKeepsTheGuarantees leaves most of the checking to world.run.
func TestAnyHistoryKeepsTheGuarantees(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t)
		w.onRemove = map[string]events.ActionSet{"two": fullSet()}
		for range rapid.IntRange(1, 8).Draw(t, "operations") {
			w.fate = func(step *projector.Step) fate { return drawFate(t, step) }
			drawOperation(t, w)
		}
		if w.p.Live() {
			w.remove(nil)
		}
		require.Equal(t, removed, w.state(), "whatever happened, the package is removable")
		require.Empty(t, w.helm)
		requireFoldsAgree(t, w.log)
	})
}

func drawOperation(t *rapid.T, w *world) {
	_, noWayBack := reconcile.Generation(w.p, 0)
	switch kind := rapid.SampledFrom([]events.OperationKind{events.Deploy, events.Rollback, events.Prune, events.Remove}).Draw(t, "kind"); {
	case kind == events.Rollback && noWayBack == nil:
		w.rollback(0)
	case kind == events.Prune && w.p.Phase == events.PhaseReady:
		w.prune()
	case kind == events.Remove && len(w.p.Components) > 0:
		globs := []string{rapid.SampledFrom([]string{"*", w.p.Components[0].Name}).Draw(t, "components")}
		var skip []string
		for _, step := range must(reconcile.Remove(w.p, w.finalizing(), globs, nil)).Start.Steps {
			if rapid.IntRange(0, 5).Draw(t, "skip") == 3 {
				skip = append(skip, step.ID)
			}
		}
		w.remove(globs, skip...)
	default:
		policy := rapid.SampledFrom([]events.FailurePolicy{events.Keep, events.Revert, events.RollBack}).Draw(t, "policy")
		w.deploy(policy, drawComponents(t)...)
	}
}

func drawComponents(t *rapid.T) []string {
	names := rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"one", "two", "three"}), 1, 3, rapid.ID).Draw(t, "names")
	charts := map[string][]string{}
	for _, chart := range rapid.SliceOfNDistinct(rapid.StringMatching("[a-e]"), 1, 4, rapid.ID).Draw(t, "charts") {
		home := rapid.SampledFrom(names).Draw(t, "home")
		charts[home] = append(charts[home], chart)
	}
	var components []string
	for _, name := range names {
		components = append(components, rapid.SampledFrom([]string{"", "", "-"}).Draw(t, "selected")+name+":"+strings.Join(charts[name], ","))
	}
	return components
}

func drawFate(t *rapid.T, step *projector.Step) fate {
	if step.Tries > 5 || rapid.IntRange(0, 3).Draw(t, "luck") < 3 {
		return 0
	}
	return rapid.SampledFrom([]fate{
		fails, fails | early, crashes, crashes | fails, crashes | fails | early, crashes | late, crashes | fails | late,
		cancelled, cancelled | late, cancelled | fails | late, cancelled | crashes | fails, crashes | superseded,
	}).Draw(t, short(step.ID))
}

// requireFoldsAgree folds a log in memory and, as the ledger does, through the
// stored documents. Only the first can be misled by slices that share an array.
func requireFoldsAgree(t *rapid.T, log []events.Event) {
	stored := map[string][]byte{}
	inMemory := projector.NewFold(func(string) []byte { return nil })
	for _, e := range log {
		throughStore := projector.NewFold(func(key string) []byte { return stored[key] })
		require.NoError(t, throughStore.Apply(e))
		maps.Copy(stored, must(throughStore.Changes()))

		require.NoError(t, inMemory.Apply(e))
		for key, doc := range must(inMemory.Changes()) {
			require.Equal(t, string(doc), string(stored[key]), "%s after event %d (%s)", key, e.Seq, e.Type)
		}
	}
}
