package reconcile_test

import (
	"encoding/json"
	"flag"
	"iter"
	"maps"
	"os"
	"strings"
	"testing"
	"time"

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
		w := drawHistory(t, 8)
		if w.p.Live() {
			w.remove(nil)
		}
		require.Equal(t, removed, w.state(), "whatever happened, the package is removable")
		require.Empty(t, w.helm)
		requireFoldsAgree(t, w.log)
	})
}

func TestAnyPrefixOfAHistoryIsBroughtToAnEnd(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := drawHistory(t, 3)
		for i := range w.log {
			// An operation's opening events share a commit.
			if cut := w.recovering(i + 1); cut.p.Open() && w.log[i+1].Type != events.TypeDefinitionRecorded {
				cut.append(events.OperationResumed{})
				cut.drive()
			}
		}
	})
}

func TestClockThatJumpsChangesNoDecision(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		steady, jumpy := newWorld(t), newWorld(t)
		for _, e := range drawHistory(t, 4).log {
			require.NoError(t, steady.p.Apply(e))
			e.Time = time.Unix(rapid.Int64Range(0, 1<<32).Draw(t, "time"), int64(e.Seq))
			require.NoError(t, jumpy.p.Apply(e))
			require.Equal(t, steady.state(), jumpy.state())
			if steady.p.Open() {
				require.Equal(t, reconcile.Next(steady.p.Operation), reconcile.Next(jumpy.p.Operation))
			} else {
				require.Equal(t, steady.failures(), jumpy.failures())
			}
		}
	})
}

func drawHistory(t *rapid.T, operations int) *world {
	w := newWorld(t)
	w.onRemove = map[string]events.ActionSet{"two": fullSet()}
	for range rapid.IntRange(1, operations).Draw(t, "operations") {
		w.outcome = func(step *projector.StepState) outcome { return drawFate(t, step) }
		drawOperation(t, w)
	}
	return w
}

func drawOperation(t *rapid.T, w *world) {
	switch kind := rapid.SampledFrom([]events.OperationKind{events.Deploy, events.Rollback, events.Prune, events.Remove}).Draw(t, "kind"); {
	case kind == events.Rollback && len(w.p.Good) > 0:
		w.rollback(rapid.SampledFrom(w.p.Good).Draw(t, "generation").Number)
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

func drawFate(t *rapid.T, step *projector.StepState) outcome {
	if step.Tries > 5 || rapid.IntRange(0, 3).Draw(t, "luck") < 3 {
		return 0
	}
	return rapid.SampledFrom([]outcome{
		fails, fails | early, crashes, crashes | fails, crashes | fails | early, crashes | late, crashes | fails | late,
		cancelled, cancelled | late, cancelled | fails | late, cancelled | crashes | fails, crashes | superseded,
	}).Draw(t, short(step.ID))
}

// requireFoldsAgree folds a log in memory, through the stored documents and, as
// the ledger does, through a memo of them. Only the second cannot be misled by
// slices that share an array.
func requireFoldsAgree(t *rapid.T, log []events.Event) {
	stored, memo := map[string][]byte{}, &projector.Memo{}
	get := func(key string) []byte { return stored[key] }
	inMemory := projector.NewFold(func(string) []byte { return nil })
	for _, e := range log {
		shared := must(memo.Peek(documents(stored), e.Key))
		before := must(json.Marshal(shared))
		require.NoError(t, memo.NewFold(get).Apply(e)) // a commit that failed must leave no trace
		folds := []*projector.Fold{projector.NewFold(get), memo.NewFold(get), inMemory}
		for _, fold := range folds {
			require.NoError(t, fold.Apply(e))
		}
		maps.Copy(stored, must(folds[0].Changes()))
		for _, fold := range folds[1:] {
			for key, doc := range must(fold.Changes()) {
				require.Equal(t, string(doc), string(stored[key]), "%s after event %d (%s)", key, e.Seq, e.Type)
			}
		}
		require.Equal(t, string(before), string(must(json.Marshal(shared))), "event %d (%s) has changed the state before it", e.Seq, e.Type)
	}
}

// documents is a [projector.Store] that cannot be scanned.
type documents map[string][]byte

func (d documents) Get(key string) []byte      { return d[key] }
func (documents) Scan(string) iter.Seq[[]byte] { return nil }
