package pods

import (
	"archive/tar"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/action"
	"github.com/decklog/decklog/daemon/internal/fence"
	"github.com/decklog/decklog/daemon/internal/retry"
	"github.com/decklog/decklog/daemon/spec"
)

const (
	pollInterval = 500 * time.Millisecond
	// statusLag is how long a pod's status may go on saying that a container runs.
	statusLag = 30 * time.Second
)

// Injector carries out a component's data injections. They go together, since a pod may need them all to start.
type Injector struct {
	Clients *cluster.Clients
	// Fence is asked before each command in a container, and for each piece of its input.
	Fence      fence.Fence
	Injections []spec.Injection
	// Marker tells this deploy's pods from earlier ones, and names the file that tells them that their data is whole.
	Marker string
	// Timeout limits each wait for pods, and not the copying.
	Timeout time.Duration
	Waiting func(what string)

	// copied holds the time at which each delivery first had all its files, and filled those that have their marker too.
	copied map[delivery]time.Time
	filled map[delivery]bool
}

// delivery is an injection, by its index, into a pod.
type delivery struct {
	injection int
	pod       types.UID
}

// dueDelivery is one whose container runs.
type dueDelivery struct {
	delivery
	container
}

// Run returns once each injection has pods, and they all have its files and have started.
func (in *Injector) Run(ctx context.Context) error {
	in.copied, in.filled = map[delivery]time.Time{}, map[delivery]bool{}
	for deadline := time.Now().Add(in.Timeout); ; {
		due, awaited, err := in.look(ctx)
		switch {
		case err != nil:
			return err
		case len(due) > 0:
			if err := in.fill(ctx, due); err != nil {
				return err
			}
			deadline = time.Now().Add(in.Timeout)
			awaited = "the pods to start with their data"
		case awaited == "":
			return nil
		case time.Now().After(deadline):
			return fmt.Errorf("%w after %s, waiting for %s", action.ErrTimeout, in.Timeout, awaited)
		}
		in.Waiting(awaited)
		if err := retry.Pause(ctx, pollInterval); err != nil {
			return err
		}
	}
}

// look returns what can be copied now, and something that is still to happen.
func (in *Injector) look(ctx context.Context) (due []dueDelivery, awaited string, err error) {
	for i, injection := range in.Injections {
		pods, err := in.podsOf(ctx, injection)
		if err != nil {
			return nil, "", err
		} else if len(pods) == 0 {
			awaited = fmt.Sprintf("a pod in %s that matches %s and has ###ZARF_DATA_INJECTION_MARKER### in its spec", injection.Namespace, injection.Selector)
		}
		for _, pod := range pods {
			d := delivery{i, pod.UID}
			state := stateOf(&pod, injection.Container)
			if !in.copied[d].IsZero() && state.Terminated != nil && state.Terminated.ExitCode == 0 {
				in.filled[d] = true // it saw a marker, and its end cut off the command that wrote that
			}
			switch {
			case !in.filled[d] && state.Running != nil:
				due = append(due, dueDelivery{d, container{in.Clients, in.Fence, &pod, injection.Container}})
			case !in.filled[d]:
				awaited = fmt.Sprintf("container %s of pod %s/%s to run", injection.Container, pod.Namespace, pod.Name)
			case pod.Status.Phase == corev1.PodSucceeded:
			case pod.Status.Phase != corev1.PodRunning:
				awaited = fmt.Sprintf("pod %s/%s to start with its data", pod.Namespace, pod.Name)
			}
		}
	}
	return due, awaited, nil
}

func (in *Injector) podsOf(ctx context.Context, injection spec.Injection) ([]corev1.Pod, error) {
	var list *corev1.PodList
	err := cluster.Retry(ctx, func() (err error) {
		list, err = in.Clients.Core.CoreV1().Pods(injection.Namespace).List(ctx, metav1.ListOptions{LabelSelector: injection.Selector})
		return err
	})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool {
		text, _ := json.Marshal(pod) // it was just decoded
		return pod.DeletionTimestamp != nil || !bytes.Contains(text, []byte(in.Marker))
	}), nil
}

func stateOf(pod *corev1.Pod, container string) corev1.ContainerState {
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if status.Name == container {
			return status.State
		}
	}
	return corev1.ContainerState{}
}

// fill writes the markers last, and all of a container's at once, since it may end as soon as it sees one.
func (in *Injector) fill(ctx context.Context, due []dueDelivery) error {
	byContainer := map[string][]dueDelivery{}
	for _, d := range due {
		if err := in.copy(ctx, d); err == nil {
			name := string(d.delivery.pod) + "/" + in.Injections[d.injection].Container
			byContainer[name] = append(byContainer[name], d)
		} else if !in.mayHaveEnded(d) {
			return err
		}
	}
	for _, together := range byContainer {
		command := []string{"touch"}
		for _, d := range together {
			command = append(command, path.Join(in.Injections[d.injection].Path, in.Marker))
		}
		err := together[0].run(ctx, nil, command...)
		if err != nil && !in.mayHaveEnded(together[0]) {
			return err
		}
		for _, d := range together {
			in.filled[d.delivery] = err == nil
		}
	}
	return nil
}

func (in *Injector) copy(ctx context.Context, d dueDelivery) error {
	injection := in.Injections[d.injection]
	in.Waiting(fmt.Sprintf("the copy to %s in pod %s/%s", injection.Path, d.container.pod.Namespace, d.container.pod.Name))
	err := d.run(ctx, nil, "mkdir", "-p", injection.Path)
	if err == nil {
		err = d.unpack(ctx, injection.Path, injection.Compress, func(w *tar.Writer) error { return packFiles(w, injection.Source) })
	}
	if err == nil && in.copied[d.delivery].IsZero() {
		in.copied[d.delivery] = time.Now()
	}
	return err
}

// mayHaveEnded reports whether a command may have failed only because its container has got what it waited for.
func (in *Injector) mayHaveEnded(d dueDelivery) bool {
	return time.Since(in.copied[d.delivery]) < statusLag
}
