package sandbox

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// logNode is the node of the pods that print a log or take a port-forward, since the API server asks a pod's node for those.
const logNode = "sandbox-logs"

// echoed returns the lines that a container prints.
func echoed(c corev1.Container) []string {
	words := slices.Concat(c.Command, c.Args)
	if len(c.Command) == 0 || words[0] != "echo" {
		return nil
	}
	return strings.Split(strings.Join(words[1:], " "), "\n")
}

func printsLog(pod *corev1.Pod) bool {
	return slices.ContainsFunc(slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers), func(c corev1.Container) bool { return echoed(c) != nil })
}

// bind puts a pod on the node that serves logs. That node is made for the first such pod, and tainted, so that DaemonSets get no pod.
func (k *kubelet) bind(ctx context.Context, pod *corev1.Pod) error {
	if k.logServer == nil {
		routes := http.NewServeMux()
		routes.HandleFunc("GET /containerLogs/{namespace}/{pod}/{container}", k.serveLog)
		routes.HandleFunc("/portForward/{namespace}/{pod}", k.servePortForward)
		k.logServer = httptest.NewTLSServer(routes)
	}
	_, err := k.client.CoreV1().Nodes().Create(ctx, &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: logNode},
		Spec:       corev1.NodeSpec{Taints: []corev1.Taint{{Key: "sandbox.decklog.dev/logs", Effect: corev1.TaintEffectNoSchedule}}},
		Status: corev1.NodeStatus{
			Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: loopback}},
			DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: int32(k.logServer.Listener.Addr().(*net.TCPAddr).Port)}},
		},
	}, metav1.CreateOptions{})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return err
	}
	binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: pod.Name, UID: pod.UID}, Target: corev1.ObjectReference{Kind: "Node", Name: logNode}}
	return k.client.CoreV1().Pods(pod.Namespace).Bind(ctx, binding, metav1.CreateOptions{})
}

// release ends the deletion of a pod on the node, which waits for its kubelet. The pod may be nil.
func (k *kubelet) release(ctx context.Context, pod *corev1.Pod) error {
	if pod == nil || pod.Spec.NodeName != logNode {
		return nil
	}
	atOnce := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID))}
	return k.client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, atOnce)
}

// serveLog answers as a kubelet does. An answer that follows a running container stays open until the client leaves.
func (k *kubelet) serveLog(w http.ResponseWriter, r *http.Request) {
	pod, err := k.pods.Pods(r.PathValue("namespace")).Get(r.PathValue("pod"))
	if err != nil {
		http.Error(w, err.Error(), http.StatusNotFound)
		return
	}
	name, query := r.PathValue("container"), r.URL.Query()
	containers, statuses := slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers), slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
	i := slices.IndexFunc(statuses, func(c corev1.ContainerStatus) bool { return c.Name == name })
	if i < 0 || neverRan(statuses[i]) {
		http.Error(w, fmt.Sprintf("container %q in pod %q is waiting to start", name, pod.Name), http.StatusBadRequest)
		return
	}
	status, lines := statuses[i], echoed(containers[i])
	if query.Get("previous") == "true" && status.State.Waiting == nil {
		status.RestartCount--
	}
	first := 0
	if tail, err := strconv.Atoi(query.Get("tailLines")); err == nil {
		first = max(0, len(lines)-tail)
	}
	since, _ := time.Parse(time.RFC3339, query.Get("sinceTime"))
	for n := first; n < len(lines); n++ {
		// A run takes a second, and a line a microsecond.
		at := pod.CreationTimestamp.Add(time.Duration(status.RestartCount)*time.Second + time.Duration(n)*time.Microsecond)
		switch {
		case at.Before(since):
		case query.Get("timestamps") == "true":
			fmt.Fprintln(w, at.UTC().Format(time.RFC3339Nano), lines[n])
		default:
			fmt.Fprintln(w, lines[n])
		}
	}
	if query.Get("follow") == "true" && status.State.Running != nil {
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}
}
