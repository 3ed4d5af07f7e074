package podlog

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/decklog/decklog/daemon/internal/retry"
)

const (
	// tailLines is how many lines of a tail are shown. More are read, so that the redactor sees where a private key begins.
	tailLines, tailLinesRead = 20, 200
	// A stream that has broken is opened again after a pause, which doubles for as long as no line comes.
	firstPause, longestPause = time.Second, 15 * time.Second
	// fetchTimeout keeps the log of one run from holding up that of the next for good.
	fetchTimeout = 30 * time.Second
	// orderTimeout is how long a log waits for those of the containers that had ended when it began.
	orderTimeout = time.Second
)

var errWithheld = errors.New("the log is withheld")

// stream shows one container's log, through all of its runs.
type stream struct {
	follower  *Follower
	feed      *feed
	pod       *corev1.Pod
	container string
	label     string
	// predecessors are closed once the logs that come before this one have been shown.
	predecessors []<-chan struct{}
	// ctx is the follower's for draining, and abandon ends it early.
	ctx     context.Context
	abandon context.CancelFunc

	mu    sync.Mutex
	state state
	// unchanged ends when the state changes.
	unchanged context.Context
	changed   context.CancelFunc
	// waiters are closed once the state has been acted on, which idle says.
	waiters []chan struct{}
	idle    bool

	// The rest belongs to the goroutine of run. position is that of the last line that has been taken.
	position position
	// read is the last run that has been read to its end, and masked the one that mask is for.
	read, masked int32
	mask         func(string) string
}

func newStream(f *Follower, to *feed, pod *corev1.Pod, container string, now state) *stream {
	s := &stream{
		follower: f, feed: to, pod: pod, container: container, label: labelOf(pod, container),
		state: now, position: f.Memory.position(containerKey{pod.UID, container}),
	}
	s.ctx, s.abandon = context.WithCancel(f.draining)
	s.unchanged, s.changed = context.WithCancel(s.ctx)
	return s
}

func (s *stream) update(change func(*state)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	before := s.state
	if change(&s.state); s.state != before && s.ctx.Err() == nil {
		s.changed()
		s.unchanged, s.changed = context.WithCancel(s.ctx)
		s.idle = false
	}
}

// finish has the stream read what is left, and end.
func (s *stream) finish() {
	if s.follower.Memory.isSilent(s.pod.Spec.NodeName) {
		s.abandon()
	}
	s.update(func(now *state) { now.last = true })
}

// drained returns a channel that is closed once the logs of the container's ended runs have been shown.
func (s *stream) drained() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	done := make(chan struct{})
	if s.idle {
		close(done)
	} else {
		s.waiters = append(s.waiters, done)
	}
	return done
}

// settle tells the waiters that the state has been acted on, unless it has changed meanwhile and the stream goes on.
func (s *stream) settle(actedOn state) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.idle = s.state == actedOn || s.ctx.Err() != nil; s.idle {
		for _, done := range s.waiters {
			close(done)
		}
		s.waiters = nil
	}
}

// run acts on each state in turn. A request that follows a run is not trusted to bring its end, as the kubelet takes up to a
// second to close the answer, and may have cut it short. So it is dropped when the run has ended, and another fetches the rest.
func (s *stream) run() {
	defer func() {
		s.abandon()
		s.settle(state{})
	}()
	fromTail := s.follower.fromTail
	for s.ctx.Err() == nil {
		s.mu.Lock()
		now, unchanged := s.state, s.unchanged
		s.mu.Unlock()

		for _, r := range now.due(s.read, fromTail) {
			if s.fetch(r) && r.ended {
				s.read = r.run
			}
		}
		s.settle(now)
		if now.last {
			return
		}
		// A log begins with its tail after a pause too, and until a tail has come.
		fromTail = s.follower.fromTail && (now.paused || s.position == position{})
		if now.running && !now.paused {
			s.follow(unchanged, request{run: now.run, follow: true})
		}
		<-unchanged.Done()
	}
}

// follow shows the lines of a run as they come, until ctx ends.
func (s *stream) follow(ctx context.Context, r request) {
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		before := s.position
		_, _ = s.show(ctx, r) // whatever has ended the answer, the container's state says whether more is to come
		if s.position != before {
			pause = firstPause
		}
		if retry.Pause(ctx, pause) != nil {
			return
		}
	}
}

// fetch shows what a run has printed so far, and reports whether that is done.
func (s *stream) fetch(r request) bool {
	if s.ctx.Err() != nil {
		return false
	}
	ctx, cancel := context.WithTimeout(s.ctx, fetchTimeout)
	defer cancel()
	before := s.position
	answered, err := s.show(ctx, r)
	outOfTime := s.follower.draining.Err() != nil && s.follower.ctx.Err() == nil
	switch {
	case err == nil || !outOfTime:
	case !answered:
		s.follower.Memory.setSilent(s.pod.Spec.NodeName, true)
	default:
		s.feed.add(s.label, "(the log did not arrive in time, so lines may be missing here)")
		if s.position != before {
			r.tail = true
			_, err = s.show(s.follower.ctx, r)
		}
	}
	return err == nil
}

// show makes one request, and shows the lines that are new. It ends the stream if the log is not to be had.
func (s *stream) show(ctx context.Context, r request) (answered bool, _ error) {
	log, err := s.follower.Client.Pods(s.pod.Namespace).GetLogs(s.pod.Name, s.options(r)).Stream(ctx)
	if apierrors.IsForbidden(err) {
		s.abandon()
	}
	if err != nil {
		return false, err
	}
	defer log.Close()
	s.follower.Memory.setSilent(s.pod.Spec.NodeName, false)

	var tail []string
	err = readLines(log, r.ended, func(at position, line string) error {
		if !at.isAfter(s.position) {
			return nil
		}
		if err := s.beginRun(ctx, r.run); err != nil {
			return err
		}
		s.position = at
		if r.tail {
			tail = append(tail[max(0, len(tail)-tailLines+1):], s.mask(line))
		} else {
			s.feed.add(s.label, s.mask(line))
		}
		return nil
	})
	for _, line := range tail {
		s.feed.add(s.label, line)
	}
	return true, err
}

func (s *stream) options(r request) *corev1.PodLogOptions {
	options := &corev1.PodLogOptions{Container: s.container, Previous: r.previous, Follow: r.follow, Timestamps: true}
	if !s.position.latest.IsZero() {
		options.SinceTime = &metav1.Time{Time: s.position.latest}
	}
	// If the request for a tail has failed, the one that follows the run must not bring the whole log.
	if r.tail || s.follower.fromTail && s.position == (position{}) {
		options.TailLines = new(int64(tailLinesRead))
	}
	return options
}

// beginRun comes before each line, and acts on the first of a run. The pod's Secrets are read only now, so that none is read for
// a log that is empty or forbidden. They are read again for each run, since a container that restarts gets their new values.
func (s *stream) beginRun(ctx context.Context, run int32) error {
	if s.masked == run {
		return nil
	}
	mask, err := s.follower.masker(ctx, s.pod)
	s.awaitPredecessors(ctx)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		s.feed.withhold(s.label, s.follower.Redactor.Message(err.Error()))
		s.abandon()
		return errWithheld
	case run > 1:
		s.feed.add(s.label, fmt.Sprintf("(run %d of the container)", run))
	}
	s.mask, s.masked = mask, run
	return nil
}

func (s *stream) awaitPredecessors(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, orderTimeout)
	defer cancel()
	for _, done := range s.predecessors {
		select {
		case <-done:
		case <-ctx.Done():
		}
	}
}
