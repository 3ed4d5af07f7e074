// Package podlog streams the logs of containers to the user, masked. It stores nothing, and it never fails
// a step: a log that cannot be read is left out, and one that cannot be masked is withheld.
package podlog

import (
	"context"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	typedv1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/decklog/decklog/daemon/internal/parallel"
	"github.com/decklog/decklog/daemon/internal/redact"
)

const (
	// drainTimeout is how long [Follower.Close] waits for the rest of the logs.
	drainTimeout = 2 * time.Second
	// tailTimeout is how much longer it waits for the last lines of a log that is too long to read in that time.
	tailTimeout = time.Second
)

// Viewer says where logs come from, and where they go.
type Viewer struct {
	Client   typedv1.CoreV1Interface
	Redactor *redact.Redactor
	// CannotMask returns why the redactor lacks some of the package's secrets, or nil.
	CannotMask func() error
	// Show is given each line, with a label that names its pod, and its container if the pod has several. Calls may be concurrent.
	Show   func(label, line string)
	Memory *Memory
}

// Policy says for which outcomes of a hook its log is shown.
type Policy struct{ OnSuccess, OnFailure bool }

func (p Policy) shows(succeeded bool) bool {
	if succeeded {
		return p.OnSuccess
	}
	return p.OnFailure
}

// Follower shows the logs of some containers during one wait. It is for one goroutine, and only Close blocks.
type Follower struct {
	*Viewer
	policy Policy
	limits limits
	// fromTail is set if a log begins with its last few lines.
	fromTail bool

	// ctx ends all requests, and draining all but those for the last lines of a long log.
	ctx, draining      context.Context
	stop, stopDraining context.CancelFunc
	readers            parallel.Group

	streams map[containerKey]*stream
	// feeds are in the order in which they began, which is the order in which held logs are shown.
	feeds   []*feed
	remarks []entry
}

type containerKey struct {
	pod       types.UID
	container string
}

// ForHook returns a follower that shows whole logs. If the policy names only one outcome, the logs are held back until
// that is known. They are read meanwhile all the same, since a Job that fails may delete its pods.
func (v *Viewer) ForHook(ctx context.Context, policy Policy) *Follower {
	f := v.newFollower(ctx)
	f.policy, f.limits = policy, heldLimits
	if policy.OnSuccess && policy.OnFailure {
		f.limits = hookLimits
	}
	return f
}

// ForTrouble returns a follower that shows each log from its last few lines.
func (v *Viewer) ForTrouble(ctx context.Context) *Follower {
	f := v.newFollower(ctx)
	f.policy, f.limits, f.fromTail = Policy{OnSuccess: true, OnFailure: true}, troubleLimits, true
	return f
}

func (v *Viewer) newFollower(ctx context.Context) *Follower {
	f := &Follower{Viewer: v, readers: parallel.NewGroup(parallel.NoLimit), streams: map[containerKey]*stream{}}
	f.ctx, f.stop = context.WithCancel(ctx)
	f.draining, f.stopDraining = context.WithCancel(f.ctx)
	return f
}

// Follow shows the log of a container, if that has started. It is to be called again whenever the pod changes.
// The containers of one name in a workload's pods share a limit on how much is shown.
func (f *Follower) Follow(workload types.UID, pod *corev1.Pod, container string) {
	now, started := stateOf(pod, container)
	if !started {
		return
	}
	key := containerKey{pod.UID, container}
	if s := f.streams[key]; s != nil {
		s.update(func(old *state) { *old = now })
		return
	}
	s := newStream(f, f.feedOf(workload, container), pod, container, now)
	for _, other := range f.streams {
		s.predecessors = append(s.predecessors, other.drained())
	}
	f.streams[key] = s
	f.readers.Go(func() error {
		s.run()
		return nil
	})
}

// Pause stops showing a container's log, until the next [Follower.Follow] of it.
func (f *Follower) Pause(pod types.UID, container string) {
	if s := f.streams[containerKey{pod, container}]; s != nil {
		s.update(func(now *state) { now.paused = true })
	}
}

// Quote shows what a command in a container, such as that of a probe, has printed. It is masked as the container's log is,
// and labelled with the reason of the Event that it comes from.
func (f *Follower) Quote(workload types.UID, pod *corev1.Pod, container, reason, output string) {
	to, label := f.feedOf(workload, container), labelOf(pod, container)+" ("+reason+")"
	f.readers.Go(func() error {
		mask, err := f.masker(f.draining, pod)
		switch {
		case err == nil:
			for line := range strings.Lines(output) {
				to.add(label, mask(strings.TrimRight(line, "\r\n")))
			}
		case f.draining.Err() == nil:
			to.withhold(label, f.Redactor.Message(err.Error()))
		}
		return nil
	})
}

// Remark has Close show a line of decklog's own after the logs, under the same policy.
func (f *Follower) Remark(label, text string) {
	f.remarks = append(f.remarks, entry{label, "(" + text + ")"})
}

// Close shows the rest of the logs, if the policy is to show them for the outcome. That takes at most three
// seconds, and no time once the follower's context has ended. It fails only by a panic.
func (f *Follower) Close(succeeded bool) error {
	defer f.stop()
	shown := f.policy.shows(succeeded)
	troubleIsOver := f.fromTail && succeeded
	if !shown || troubleIsOver {
		f.stop()
	}
	for _, s := range f.streams {
		s.finish()
	}
	defer time.AfterFunc(drainTimeout, f.stopDraining).Stop()
	defer time.AfterFunc(drainTimeout+tailTimeout, f.stop).Stop()
	crash := f.readers.Wait()

	if shown {
		for _, feed := range f.feeds {
			feed.flush()
		}
		for _, remark := range f.remarks {
			f.Show(remark.label, remark.line)
		}
		for key, s := range f.streams {
			f.Memory.setPosition(key, s.position)
		}
	}
	return crash
}

func (f *Follower) feedOf(workload types.UID, container string) *feed {
	for _, feed := range f.feeds {
		if feed.workload == workload && feed.container == container {
			return feed
		}
	}
	added := &feed{workload: workload, container: container, limits: f.limits, show: f.Show}
	f.feeds = append(f.feeds, added)
	return added
}

func labelOf(pod *corev1.Pod, container string) string {
	if len(pod.Spec.InitContainers)+len(pod.Spec.Containers) > 1 {
		return pod.Name + "/" + container
	}
	return pod.Name
}
