package podlog

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// state is what decides which of a container's logs to read. The kubelet keeps those of its current run and of the one before.
type state struct {
	// run counts the container's runs, from 1. While it waits for a restart, the current run is the one that has ended.
	run         int32
	running     bool
	hasPrevious bool
	// paused is set while the log is not to be shown, and last once the wait is over.
	paused, last bool
}

// stateOf reads a container's status, and reports whether it has ever started.
func stateOf(pod *corev1.Pod, container string) (_ state, started bool) {
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if c.Name == container {
			ranBefore, isUp := c.LastTerminationState.Terminated != nil, c.State.Running != nil || c.State.Terminated != nil
			return state{run: c.RestartCount + 1, running: c.State.Running != nil, hasPrevious: ranBefore && isUp}, ranBefore || isUp
		}
	}
	return state{}, false
}

// request is one reading of a log.
type request struct {
	run      int32
	previous bool
	// ended is set if the run is over, so that its log is complete.
	ended bool
	// follow keeps the answer open for the lines to come, and tail shows only the last few lines.
	follow, tail bool
}

// due returns the readings that bring a log up to date, given the last run that has been read to its end.
// What a running container has printed is left to the request that follows it, unless there will be none or it would show too much.
func (s state) due(read int32, fromTail bool) (all []request) {
	if s.paused {
		return nil
	}
	// One crash is enough to begin with, and a container that runs again has it in its previous run.
	if s.hasPrevious && read < s.run-1 && (s.running || !fromTail) {
		all = append(all, request{run: s.run - 1, previous: true, ended: true, tail: fromTail})
	}
	if read < s.run && (!s.running || s.last || fromTail) {
		all = append(all, request{run: s.run, ended: !s.running, tail: fromTail})
	}
	return all
}
