package health

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/decklog/decklog/daemon/internal/kube/podlog"
	"github.com/decklog/decklog/daemon/timescale"
)

// maxHookPods is how many of a Job's pods have their logs shown. Kubernetes gives a Job seven tries by default.
const maxHookPods = 10

// probePatience is how long a probe must fail before the container's log is shown, since most fail a few times at a healthy start.
var probePatience = timescale.Of(10 * time.Second)

// logChoice remembers whose logs are shown for a subject.
type logChoice struct {
	// troubled holds, for each container's name, the one pod that stands for all in which that container is in trouble.
	troubled map[string]*corev1.Pod
	// ofHook lists the pods of a hook.
	ofHook []types.UID
}

func (w *waiting) openLogs(ctx context.Context) {
	switch d := w.Diagnoser; {
	case d == nil || d.Logs == nil:
	case w.HookLogs == nil:
		w.logs = d.Logs.ForTrouble(ctx)
	case *w.HookLogs != podlog.Policy{}:
		w.logs = d.Logs.ForHook(ctx, *w.HookLogs)
	}
}

// showLogs follows the logs that an observation calls for, and shows what the probes among its new symptoms have printed.
func (w *waiting) showLogs(t *tracked, o observation, symptoms []Symptom, u symptomUpdate, now time.Time) {
	if w.logs == nil || o.workload == nil || !o.podsKnown {
		return
	}
	pods := o.awaitedPods()
	for _, s := range u.found {
		if output, pod := strings.TrimSpace(s.output), podOf(pods, s.about); output != "" && pod != nil {
			w.logs.Quote(o.workload.UID, pod, s.Container, s.Reason, output)
		}
	}
	if w.HookLogs != nil {
		w.followHook(t, pods, false)
		return
	}
	if u.failure != nil {
		now = now.Add(probePatience) // there will be no later chance
	}
	chosen, due := t.history.chooseLogs(t.logs.troubled, pods, symptoms, now)
	w.lookAgain(due)
	w.followTroubled(t, chosen)
}

// chooseLogs picks one pod for each container that crashes or keeps failing a probe. It stays with the pod that was chosen before while that is
// in trouble or has just been, so that replicas which crash in turn are not shown in turn. due is when time alone could change the choice, or zero.
func (h *symptomHistory) chooseLogs(before map[string]*corev1.Pod, pods []*corev1.Pod, symptoms []Symptom, now time.Time) (chosen map[string]*corev1.Pod, due time.Time) {
	chosen = map[string]*corev1.Pod{}
	for container, old := range before {
		failsProbe := slices.ContainsFunc(symptoms, func(s Symptom) bool { return s.probe && s.about == old.UID && s.Container == container })
		hasCrashed := h.episodes[episodeKey{symptomKey{container, crashing}, old.UID}] != nil
		// A Job's pod that has stopped gives way to its next try.
		if pod := podOf(pods, old.UID); pod != nil && !hasStopped(pod) && (failsProbe || hasCrashed) {
			chosen[container] = pod
		}
	}
	for _, s := range symptoms {
		pod, hasLog := podOf(pods, s.about), s.category == crashing || s.probe
		if pod == nil || !hasLog || chosen[s.Container] != nil {
			continue
		}
		if e := h.episodes[s.episodeKey()]; s.probe && e != nil && now.Before(e.began.Add(probePatience)) {
			due = earlier(due, e.began.Add(probePatience))
			continue
		}
		chosen[s.Container] = pod
	}
	return chosen, due
}

// followTroubled follows the logs of the chosen pods, in place of those that were chosen before.
func (w *waiting) followTroubled(t *tracked, chosen map[string]*corev1.Pod) {
	for container, old := range t.logs.troubled {
		if pod := chosen[container]; pod == nil || pod.UID != old.UID {
			w.logs.Pause(old.UID, container)
		}
	}
	for container, pod := range chosen {
		w.logs.Follow(t.object.GetUID(), pod, container)
	}
	t.logs.troubled = chosen
}

// followHook follows all containers of a hook's first pods. Once the wait is over, it adds the pod that has failed last, and says how many are left out.
func (w *waiting) followHook(t *tracked, pods []*corev1.Pod, isOver bool) {
	hook := cmp.Or(t.object, t.Seen).GetUID()
	pods = slices.SortedStableFunc(slices.Values(pods), func(a, b *corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	var lastFailed *corev1.Pod
	for _, pod := range pods {
		if isOver && pod.Status.Phase == corev1.PodFailed {
			lastFailed = pod
		}
	}
	leftOut := 0
	for _, pod := range pods {
		switch {
		case slices.Contains(t.logs.ofHook, pod.UID):
		case len(t.logs.ofHook) < maxHookPods, pod == lastFailed:
			t.logs.ofHook = append(t.logs.ofHook, pod.UID)
		default:
			leftOut++
			continue
		}
		for _, c := range statusesOf(pod) {
			w.logs.Follow(hook, pod, c.Name)
		}
	}
	if isOver && leftOut > 0 {
		w.logs.Remark(t.Name, fmt.Sprintf("too many pods; logs left out: %d", leftOut))
	}
}

// closeLogs shows the rest of the logs, given how the wait has ended. It fails only by a panic.
func (w *waiting) closeLogs(ctx context.Context, outcome error) error {
	if w.logs == nil {
		return nil
	}
	succeeded := outcome == nil
	for _, t := range w.tracked {
		if w.HookLogs == nil || cmp.Or(t.object, t.Seen) == nil {
			continue
		}
		// A wait for an earlier run succeeds however that ends.
		_, failure := Completed(cmp.Or(t.object, t.expired))
		succeeded = succeeded && failure == nil
		w.followHook(t, w.finalPods(ctx, t), true)
	}
	return w.logs.Close(succeeded)
}

// finalPods returns the pods of a hook's object. It asks the server for a Job's, since a quick Job
// ends before pods are watched, and the watch on pods may lag behind that on Jobs.
func (w *waiting) finalPods(ctx context.Context, t *tracked) (pods []*corev1.Pod) {
	switch obj := cmp.Or(t.object, t.Seen); {
	case kindOf(obj) == "/Pod":
		return []*corev1.Pod{typed[corev1.Pod](obj)}
	case isJob(obj):
		ctx, cancel := context.WithTimeout(ctx, finalReadTimeout)
		defer cancel()
		query := metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(typed[batchv1.Job](obj).Spec.Selector)}
		list, err := w.client.Resource(podsResource).Namespace(t.Namespace).List(ctx, query)
		if err != nil {
			return nil // the logs that are being followed still get their ends
		}
		for _, item := range list.Items {
			if controllerOf(&item) == obj.GetUID() {
				pods = append(pods, typed[corev1.Pod](&item))
			}
		}
	}
	return pods
}

func podOf(pods []*corev1.Pod, uid types.UID) *corev1.Pod {
	if i := slices.IndexFunc(pods, func(pod *corev1.Pod) bool { return pod.UID == uid }); i >= 0 {
		return pods[i]
	}
	return nil
}
