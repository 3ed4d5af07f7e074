package sandbox

import (
	"fmt"
	"io"
	"net"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"
)

// isDaemon reports whether a pod is that of the daemon's chart. A daemon on this machine stands in for its container.
func isDaemon(pod *corev1.Pod) bool { return pod.Labels["app.kubernetes.io/name"] == "decklog" }

// servePortForward answers as a kubelet does, for one connection to a daemon's pod, and leads that to this machine's loopback.
func (k *kubelet) servePortForward(w http.ResponseWriter, r *http.Request) {
	pod, err := k.pods.Pods(r.PathValue("namespace")).Get(r.PathValue("pod"))
	if err != nil || !isDaemon(pod) {
		http.Error(w, "the sandbox forwards ports only to the daemon's pod", http.StatusNotFound)
		return
	}
	if _, err := httpstream.Handshake(r, w, []string{portforward.PortForwardProtocolV1Name}); err != nil {
		return // it has answered
	}
	// The client opens the stream for errors, and then the one for data.
	opened := make(chan httpstream.Stream, 2)
	connection := spdy.NewResponseUpgrader().UpgradeResponse(w, r, func(stream httpstream.Stream, replied <-chan struct{}) error {
		go func() {
			<-replied
			opened <- stream
		}()
		return nil
	})
	if connection == nil {
		return
	}
	defer connection.Close()
	streams := map[string]httpstream.Stream{}
	for len(streams) < cap(opened) {
		select {
		case stream := <-opened:
			streams[stream.Headers().Get(corev1.StreamType)] = stream
		case <-connection.CloseChan():
			return
		}
	}
	if err := relay(streams[corev1.StreamTypeData]); err != nil {
		fmt.Fprint(streams[corev1.StreamTypeError], err)
	}
}

// relay copies between a stream and the port that it names, until either side closes.
func relay(data httpstream.Stream) error {
	conn, err := net.Dial("tcp", net.JoinHostPort(loopback, data.Headers().Get(corev1.PortHeader)))
	if err != nil {
		return err
	}
	go func() {
		defer conn.Close()
		_, _ = io.Copy(conn, data)
	}()
	_, _ = io.Copy(data, conn)
	return nil
}
