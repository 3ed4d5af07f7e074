package health

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/kube/podlog"
)

// finalReadTimeout is how long a wait that is over may take to read pods.
const finalReadTimeout = 2 * time.Second

// Diagnoser finds out why objects are not ready, and gives up on those that will not be. It is for one try of a step.
type Diagnoser struct {
	Clients *cluster.Clients
	// Grace is as in [events.Policy].
	Grace time.Duration
	// Begin, if set, is called when a wait finds that it is not over at once, before it says anything.
	Begin func(context.Context)
	// Found and Cleared record a symptom. Their errors end the wait.
	Found, Cleared func(Symptom) error
	// Logs, if set, shows the logs of hooks and of containers in trouble, and what a failing probe has printed.
	Logs *podlog.Viewer
	// Warn is told of a change that a ready workload is not going to roll out.
	Warn func(string)
	// DeletesPods allows deleting the broken pods that Kubernetes would be slow to cure, or never would.
	DeletesPods bool

	// inherited holds the pods that were in trouble before the try.
	inherited map[types.UID]bool
}

// NoteEarlierTrouble looks at the pods of the subjects that exist and may not be ready, before the
// try changes any. What is wrong with those counts only once the kubelet has tried again.
func (d *Diagnoser) NoteEarlierTrouble(ctx context.Context, subjects []Subject) {
	d.inherited = map[types.UID]bool{}
	listed := map[string]bool{}
	for _, s := range subjects {
		if missing, _ := ReadyWithJobs(s.Seen); missing == "" || !hasPods(s.Object) || listed[s.Namespace] {
			continue
		}
		listed[s.Namespace] = true
		pods, _ := source[*corev1.Pod]{
			client: d.Clients.Dynamic.Resource(podsResource).Namespace(s.Namespace), decode: typed[corev1.Pod], parent: controllerOf[*corev1.Pod],
		}.list(ctx) // if they cannot be read, no trouble is found in them later either
		for _, pod := range pods.byName {
			d.inherited[pod.UID] = len(statusSymptoms(pod)) > 0
		}
	}
}

// diagnose completes what is known of a subject that exists and is not ready, or has yet to stay so.
func (w *waiting) diagnose(ctx context.Context, t *tracked, p Pending, now time.Time) (Pending, error) {
	o := w.observe(ctx, t)
	if t.missing != "" && o.isExcused() {
		p.Missing = ""
	}
	if w.mustStayUp(t) {
		if apierrors.IsForbidden(o.podsErr) {
			return p, fmt.Errorf("see whether the pods of %s stay ready: %w", t.Object, o.podsErr)
		}
		missing, due := t.uptime.advance(o, w.MinReady, now)
		p.Missing = cmp.Or(p.Missing, missing)
		w.lookAgain(due)
	}
	if p.Missing == "" {
		return p, w.clear(t)
	}

	symptoms := o.symptoms()
	for i, s := range symptoms {
		symptoms[i].inherited = s.inherited || w.Diagnoser.inherited[s.about]
	}
	u := t.history.advance(symptoms, w.Diagnoser.Grace, now)
	w.lookAgain(u.due)
	p.Pod, p.Symptoms = o.slowPod(), t.history.last
	err := errors.Join(w.record(u), u.failure)
	w.showLogs(t, o, symptoms, u, now)
	if err != nil {
		return p, err
	}
	return p, w.replacePods(ctx, t, o, now)
}

// clear records that nothing is wrong with a subject any more.
func (w *waiting) clear(t *tracked) error {
	w.followTroubled(t, nil)
	if len(t.history.reported) == 0 {
		return nil
	}
	return w.record(t.history.advance(nil, 0, time.Now()))
}

// succeed warns of what the subjects, though ready, leave undone.
func (w *waiting) succeed() {
	for _, t := range w.tracked {
		if w.Diagnoser == nil || t.object == nil || !hasPods(t.Object) {
			continue
		}
		if rest := typed[workload](t.object).notRolledOut(); rest != "" {
			w.Diagnoser.Warn(t.String() + " " + rest)
		}
	}
}

// explainFailure returns the symptoms of a subject that has failed, which a Job can do before its pods were ever looked at.
func (w *waiting) explainFailure(ctx context.Context, t *tracked) []Symptom {
	if w.Diagnoser == nil || t.object == nil {
		return t.history.last
	}
	briefly, cancel := context.WithTimeout(ctx, finalReadTimeout)
	defer cancel()
	o, _ := w.observeFully(briefly, t)
	symptoms := o.symptoms()
	u := t.history.report(distinct(symptoms))
	u.cleared = nil // a Job that gives up deletes its running pods, which cures nothing
	// What was reported of a Job was its first try.
	for _, s := range t.history.last {
		if slices.ContainsFunc(t.history.reported, func(first Symptom) bool { return first.isLike(s) && first.about != s.about }) {
			u.found = append(u.found, s)
		}
	}
	_ = w.record(u) // if the ledger fails, the step's outcome will say so
	u.failure = t.failure
	w.showLogs(t, o, symptoms, u, time.Now())
	return t.history.last
}

// observeFully waits for the watches that an observation needs.
func (w *waiting) observeFully(ctx context.Context, t *tracked) (observation, error) {
	for {
		w.loading = false
		o := w.observe(ctx, t)
		if err := w.crashed(); err != nil || !w.loading {
			return o, err
		}
		select {
		case <-w.changed:
		case <-ctx.Done():
			return o, context.Cause(ctx)
		}
	}
}

func (w *waiting) record(u symptomUpdate) (err error) {
	for _, s := range u.cleared {
		err = errors.Join(err, w.Diagnoser.Cleared(s))
	}
	for _, s := range u.found {
		err = errors.Join(err, w.Diagnoser.Found(s))
	}
	return err
}
