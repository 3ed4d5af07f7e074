// Package pods reaches into pods through the API server: it forwards connections to them, and copies files in.
package pods

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/spdy"
	"k8s.io/streaming/pkg/httpstream"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/parallel"
)

// ServicePort is a port of a Service.
type ServicePort struct {
	Namespace, Name string
	Port            int32
}

// Dial connects to one of a Service's ready pods. Each connection is a port-forward
// of its own, so the loss of one, or of its pod, does not affect the next.
func Dial(ctx context.Context, clients *cluster.Clients, to ServicePort) (net.Conn, error) {
	pod, port, err := findPod(ctx, clients, to)
	if err != nil {
		return nil, fmt.Errorf("forward a port to Service %s/%s: %w", to.Namespace, to.Name, err)
	}
	conn, err := forward(clients, pod, port)
	if err != nil {
		return nil, fmt.Errorf("forward a port to pod %s/%s: %w", pod.Namespace, pod.Name, err)
	}
	return conn, nil
}

// DialPod connects to a port on a pod's loopback. It needs no permission but that of the port-forward.
func DialPod(ctx context.Context, clients *cluster.Clients, namespace, name string, port int32) (net.Conn, error) {
	var conn net.Conn
	done := make(chan error, 1)
	go func() { // client-go's dialers take no context
		done <- parallel.Safely(func() (err error) {
			conn, err = forward(clients, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}, port)
			return err
		})
	}()
	select {
	case err := <-done:
		return conn, err
	case <-ctx.Done():
		go func() {
			if <-done == nil {
				_ = conn.Close()
			}
		}()
		return nil, context.Cause(ctx)
	}
}

func findPod(ctx context.Context, clients *cluster.Clients, to ServicePort) (*corev1.Pod, int32, error) {
	core := clients.Core.CoreV1()
	service, err := core.Services(to.Namespace).Get(ctx, to.Name, metav1.GetOptions{})
	if err != nil {
		return nil, 0, err
	} else if len(service.Spec.Selector) == 0 {
		return nil, 0, errors.New("it selects no pods")
	}
	list, err := core.Pods(to.Namespace).List(ctx, metav1.ListOptions{LabelSelector: labels.Set(service.Spec.Selector).String()})
	if err != nil {
		return nil, 0, err
	}
	i := slices.IndexFunc(list.Items, func(pod corev1.Pod) bool { return pod.DeletionTimestamp == nil && isReady(&pod) })
	if i < 0 {
		return nil, 0, errors.New("none of its pods is ready")
	}
	return &list.Items[i], targetPort(service, &list.Items[i], to.Port), nil
}

// targetPort returns the port of a pod that one of a Service's leads to, or else that same number.
func targetPort(service *corev1.Service, pod *corev1.Pod, port int32) int32 {
	i := slices.IndexFunc(service.Spec.Ports, func(p corev1.ServicePort) bool { return p.Port == port })
	if i < 0 {
		return port
	}
	target := service.Spec.Ports[i].TargetPort
	if target.Type == intstr.Int {
		return target.IntVal
	}
	for _, container := range pod.Spec.Containers {
		for _, named := range container.Ports {
			if named.Name == target.StrVal {
				return named.ContainerPort
			}
		}
	}
	return port
}

func isReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

func forward(clients *cluster.Clients, pod *corev1.Pod, port int32) (net.Conn, error) {
	connection, err := upgrade(clients, subresource(clients, pod, "portforward").URL())
	if err != nil {
		return nil, err
	}
	open := func(kind string) (httpstream.Stream, error) {
		headers := http.Header{}
		headers.Set(corev1.StreamType, kind)
		headers.Set(corev1.PortHeader, strconv.Itoa(int(port)))
		headers.Set(corev1.PortForwardRequestIDHeader, "0")
		return connection.CreateStream(headers)
	}
	var data httpstream.Stream
	failures, err := open(corev1.StreamTypeError)
	if err == nil {
		_ = failures.Close() // that is, for writing
		data, err = open(corev1.StreamTypeData)
	}
	if err != nil {
		return nil, errors.Join(err, connection.Close())
	}
	return relay(connection, data, failures), nil
}

// upgrade speaks SPDY, which is the faster, and wraps that in a WebSocket for the proxies that pass nothing else.
func upgrade(clients *cluster.Clients, address *url.URL) (httpstream.Connection, error) {
	transport, upgrader, err := spdy.RoundTripperFor(clients.Streaming)
	if err != nil {
		return nil, err
	}
	answer := &statusRecorder{RoundTripper: transport}
	direct := spdy.NewDialerForStreaming(upgrader, &http.Client{Transport: answer}, http.MethodPost, address)
	connection, _, directErr := direct.Dial(portforward.PortForwardProtocolV1Name)
	if directErr == nil {
		return connection, nil
	}
	if answer.code == http.StatusForbidden {
		directErr = &apierrors.StatusError{ErrStatus: metav1.Status{
			Status: metav1.StatusFailure, Code: http.StatusForbidden, Reason: metav1.StatusReasonForbidden, Message: directErr.Error(),
		}}
	}
	wrapped, err := portforward.NewSPDYOverWebsocketDialerForStreaming(address, clients.Streaming)
	if err == nil {
		connection, _, err = wrapped.Dial(portforward.PortForwardProtocolV1Name)
	}
	if err != nil {
		return nil, directErr
	}
	return connection, nil
}

// statusRecorder notes the status of an answer, which the error of a failed upgrade leaves out.
type statusRecorder struct {
	http.RoundTripper
	code int
}

func (r *statusRecorder) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := r.RoundTripper.RoundTrip(req)
	if err == nil {
		r.code = resp.StatusCode
	}
	return resp, err
}

func subresource(clients *cluster.Clients, pod *corev1.Pod, name string) *rest.Request {
	return clients.Core.CoreV1().RESTClient().Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource(name)
}

// forwarded is a connection through a port-forward. It is one end of a pipe, since
// a stream cannot be closed while a write waits for the other side to take it.
type forwarded struct {
	net.Conn
	// failure is why the connection has ended, if that is known.
	failure atomic.Pointer[error]
}

func relay(connection httpstream.Connection, data io.ReadWriter, failures io.Reader) net.Conn {
	near, far := net.Pipe()
	f := &forwarded{Conn: near}
	// An error of the work, or its panic, ends the connection and is given as the cause.
	start := func(work func() error) {
		go func() {
			if err := parallel.Safely(work); err != nil {
				f.failure.Store(&err)
				_ = far.Close()
			}
		}()
	}
	start(func() error {
		defer connection.Close()
		_, _ = io.CopyBuffer(data, far, make([]byte, 256<<10))
		return far.Close()
	})
	start(func() error {
		_, _ = io.Copy(far, data)
		return far.Close()
	})
	start(func() error { return readFailure(failures) })
	return f
}

// readFailure returns the error that the kubelet sends, if any. Its text begins with the pod's ids, and ends with the cause.
func readFailure(failures io.Reader) error {
	text, _ := io.ReadAll(io.LimitReader(failures, 4<<10))
	if len(text) == 0 {
		return nil
	}
	return fmt.Errorf("the port-forward failed: %s", bytes.TrimSpace(text[bytes.LastIndexByte(text, ':')+1:]))
}

func (f *forwarded) explain(n int, err error) (int, error) {
	if failure := f.failure.Load(); err != nil && failure != nil {
		return n, *failure
	}
	return n, err
}

func (f *forwarded) Read(p []byte) (int, error)  { return f.explain(f.Conn.Read(p)) }
func (f *forwarded) Write(p []byte) (int, error) { return f.explain(f.Conn.Write(p)) }
