package pods

import (
	"io"
	"net"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"k8s.io/streaming/pkg/httpstream"
)

type closable struct{ httpstream.Connection }

func (closable) Close() error { return nil }

func TestAWriteThatNobodyTakesEndsWithItsConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stream, frozenPod := net.Pipe()
		defer frozenPod.Close()
		conn := relay(closable{}, stream, strings.NewReader(""))
		go func() {
			synctest.Wait()
			_ = conn.Close()
		}()
		_, err := conn.Write(make([]byte, 1<<20))
		assert.ErrorIs(t, err, io.ErrClosedPipe)
	})
}

func TestTheKubeletsCauseIsPassedOn(t *testing.T) {
	stream, pod := net.Pipe()
	defer pod.Close()
	_, err := io.ReadAll(relay(closable{}, stream, strings.NewReader("error forwarding port 5000 to pod 0a1b, uid : connect: connection refused ")))
	assert.EqualError(t, err, "the port-forward failed: connection refused")
}

func TestAPanicInAStreamEndsOnlyItsConnection(t *testing.T) {
	var missingStream struct{ io.ReadWriter }
	_, err := io.ReadAll(relay(closable{}, missingStream, strings.NewReader("")))
	assert.ErrorContains(t, err, "a bug in decklog: panic")
}
