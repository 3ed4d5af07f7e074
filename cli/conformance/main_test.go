// Package conformance runs small scenarios through decklog and through the real
// Helm 3, Helm 4 and Zarf on one control plane, and fails on any difference that
// testdata/differences.txt does not list. Run it with `make conformance`.
package conformance

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/decklog/decklog/cli/internal/sandbox"
)

// stateNamespace is where Zarf and decklog keep package secrets.
const stateNamespace = "zarf"

var (
	update = flag.Bool("update", false, "write Zarf's recordings and docs/reference/differences.md anew")

	// programs holds the absolute path of each tool. Zarf's is empty where its recordings stand in for it.
	programs = map[tool]*string{
		decklog: flag.String("decklog", "", "path of the decklog under test"),
		helm3:   flag.String("helm3", "", "path of Helm 3"),
		helm4:   flag.String("helm4", "", "path of Helm 4"),
		zarf:    new(string),
	}

	// shared is started by the first test that needs it.
	shared      *cluster
	startShared = sync.OnceValue(func() (err error) {
		shared, err = startCluster()
		return err
	})
)

func TestMain(m *testing.M) {
	flag.Parse()
	if !testing.Short() {
		*programs[zarf], _ = exec.LookPath("zarf")
	}
	if *programs[zarf] == "" {
		fmt.Println("Zarf is not run: the deploy scenarios are compared with its recordings.")
	}
	code := m.Run()
	if shared != nil {
		shared.Stop()
	}
	os.Exit(code)
}

// cluster is the control plane that all scenarios share.
type cluster struct {
	*sandbox.Sandbox
	typed   kubernetes.Interface
	dynamic dynamic.Interface
}

func sharedCluster(t *testing.T) *cluster {
	t.Helper()
	require.NoError(t, startShared())
	return shared
}

func startCluster() (*cluster, error) {
	for _, tool := range []tool{decklog, helm3, helm4} {
		if *programs[tool] == "" {
			return nil, fmt.Errorf("-%s is not set; run `make conformance`", tool)
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	defer cancel()
	s, err := sandbox.StartAudited(ctx)
	if err != nil {
		return nil, err
	}
	config := rest.CopyConfig(s.Config)
	config.WarningHandler = rest.NoWarnings{}
	c := &cluster{s, kubernetes.NewForConfigOrDie(config), dynamic.NewForConfigOrDie(config)}
	return c, c.prepareForZarf(ctx)
}

// prepareForZarf makes the state namespace, and the node and the running pod without which Zarf does not begin.
func (c *cluster) prepareForZarf(ctx context.Context) error {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "node"}}
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "running"},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "main"}}},
	}
	_, nodeErr := c.typed.CoreV1().Nodes().Create(ctx, node, metav1.CreateOptions{})
	_, podErr := c.typed.CoreV1().Pods(metav1.NamespaceDefault).Create(ctx, pod, metav1.CreateOptions{})
	return errors.Join(nodeErr, podErr, c.createNamespace(ctx, stateNamespace))
}

func (c *cluster) createNamespace(ctx context.Context, name string) error {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
	_, err := c.typed.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{FieldManager: "admin"})
	return err
}
