package health

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Holds reports whether a wait for some subjects, as they were seen, would be over at once.
func (w *Watches) Holds(ctx context.Context, subjects []Subject, judge Judge) bool {
	run := Waiter{Watches: w}.begin(subjects, judge)
	defer run.close()
	for _, t := range run.tracked {
		if t.object == nil || t.failure != nil {
			return false
		}
		if t.missing == "" {
			continue
		}
		if o, _ := run.observeFully(ctx, t); !o.isExcused() {
			return false
		}
	}
	return true
}

// Inspect returns the subjects that are not ready as they were seen, or whose containers have only just restarted.
func (w *Watches) Inspect(ctx context.Context, subjects []Subject) (unhealthy []Pending, _ error) {
	run := Waiter{Watches: w}.begin(subjects, Ready)
	defer run.close()
	for _, t := range run.tracked {
		p := Pending{Object: t.Object, Missing: t.missing}
		if t.failure != nil {
			p.Missing = t.failure.Error()
		}
		if !t.isDone() {
			o, err := run.observeFully(ctx, t)
			if err != nil {
				return nil, err
			}
			p = o.assess(p, time.Now())
		}
		if p.Missing != "" {
			unhealthy = append(unhealthy, p)
		}
	}
	sortPending(unhealthy)
	return unhealthy, nil
}

// assess adds to the verdict on an object what is wrong with it, whether or not a deploy would wait for that.
func (o observation) assess(p Pending, now time.Time) Pending {
	switch {
	case o.workload == nil && o.isExcused(), o.workload != nil && hasEnded(o.object) && p.Missing == "":
		return Pending{}
	case p.Missing != "":
		p.Pod, p.Symptoms = o.slowPod(), distinct(o.symptoms())
		return p
	}
	// A Job is ready once it has started, and a container without a probe for as long as it runs.
	for _, pod := range o.pods {
		for _, s := range append(podSymptoms(pod, o.events), recentRestarts(pod, now)...) {
			if s.severity != transient {
				s.Workload = p.Object
				p.Missing = "a pod is in trouble"
				p.Symptoms = distinct(append(p.Symptoms, s))
			}
		}
	}
	return p
}

func recentRestarts(pod *corev1.Pod, now time.Time) (all []Symptom) {
	for _, c := range statusesOf(pod) {
		if before := c.LastTerminationState.Terminated; before != nil && c.State.Running != nil && now.Sub(c.State.Running.StartedAt.Time) < recoveryTime {
			s := symptom(crashing, fatalAfterGrace, "Restarted", fmt.Sprintf("%s in run %d, and up for under a minute", exit(before), c.RestartCount))
			s.Pod, s.Container, s.Image = pod.Name, c.Name, containerOf(pod, c.Name).Image
			all = append(all, s)
		}
	}
	return all
}
