package pods

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/decklog/decklog/daemon/cluster"
)

func TestNoCommandRunsInAContainerWithoutTheLease(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("it sent %s", r.URL) }))
	defer server.Close()
	config, lost := &rest.Config{Host: server.URL}, errors.New("lost the Lease")
	c := container{
		clients: &cluster.Clients{Core: kubernetes.NewForConfigOrDie(config), Streaming: config},
		fence:   func(context.Context) error { return lost },
		pod:     &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web"}},
	}
	assert.ErrorIs(t, c.run(t.Context(), nil, "touch", "marker"), lost)
}
