package view

import (
	"github.com/decklog/decklog/cli/internal/view/console"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// Hooks says what has become of the hooks of an operation that has failed or was interrupted.
type Hooks struct {
	// Checked is set if the cluster was looked at. Otherwise Runs is what the record knows.
	Checked bool      `json:"checked"`
	Runs    []HookRun `json:"runs"`
	// Error says why the look at the cluster failed.
	Error string `json:"error,omitempty"`
}

// HookRun is the Job or the Pod of a hook.
type HookRun struct {
	Namespace string `json:"namespace"`
	Release   string `json:"release"`
	events.Hook
	State operation.HookState `json:"state"`
}

// HookWasRunning is the state of a hook that was running when its operation stopped, and has not been looked at.
const HookWasRunning operation.HookState = "WasRunning"

// RecordedHooks reports the hooks that were running when a package's operation stopped. It returns nil if the record
// knows of none, unless a chart was interrupted without a word on its hooks. failure is why the cluster has not told, or nil.
func RecordedHooks(p *projector.Package, failure error) *Hooks {
	h, inDoubt := &Hooks{Runs: []HookRun{}}, failure != nil
	if failure != nil {
		h.Error = failure.Error()
	}
	if progress := projector.Stopped(p.CurrentProgress()); progress != nil {
		for _, chart := range progress.Charts {
			inDoubt = inDoubt || chart.Result == events.ChartInterrupted && chart.Hooks == nil && chart.Release != events.Release{}
			for _, hook := range chart.Hooks {
				h.Runs = append(h.Runs, HookRun{chart.Release.Namespace, chart.Release.Name, hook, HookWasRunning})
			}
		}
	}
	if len(h.Runs) == 0 && !inDoubt {
		return nil
	}
	return h
}

// CheckedHooks reports on the result of [operation.Runner.OpenHooks]. A hook that has ended counts only if the last operation started it.
func CheckedHooks(p *projector.Package, found map[events.Release][]operation.OpenHook) *Hooks {
	before := map[events.Release]int{}
	if progress := p.CurrentProgress(); progress != nil {
		for _, chart := range progress.Charts {
			before[chart.Release] = chart.Found
		}
	}
	h := &Hooks{Checked: true, Runs: []HookRun{}}
	for _, release := range p.Releases() {
		for _, seen := range found[release] {
			if revision, planned := before[release]; !seen.State.Ended() || planned && seen.Revision > revision {
				h.Runs = append(h.Runs, HookRun{release.Namespace, release.Name, seen.Hook, seen.State})
			}
		}
	}
	return h
}

// In lists the objects of the hooks that are in some state. The report may be nil.
func (h *Hooks) In(state operation.HookState) (objects []events.Object) {
	if h == nil {
		return nil
	}
	for _, run := range h.Runs {
		if run.State == state {
			objects = append(objects, run.Object)
		}
	}
	return objects
}

var hookStateWords = map[operation.HookState]string{
	operation.HookRunning:   "is still running",
	operation.HookStalled:   "has not ended, and its pod is in trouble",
	operation.HookSucceeded: "has succeeded since",
	operation.HookFailed:    "has failed",
	operation.HookGone:      "is no longer there",
	HookWasRunning:          "was running when the operation stopped",
}

func writeHookLines(b *console.Buffer, h *Hooks) {
	if h == nil {
		return
	}
	for _, run := range h.Runs {
		b.Linef("Hook:       %s (%s) %s", run.Object, run.On, hookStateWords[run.State])
	}
	switch {
	case h.Error != "":
		b.Linef("Hooks:      whether one still runs is not known: %s", h.Error)
	case !h.Checked:
		b.Linef("Hooks:      not checked; --refresh looks whether one still runs")
	case len(h.Runs) == 0:
		b.Linef("Hooks:      none is running")
	}
}
