// Package sandbox runs a Kubernetes control plane on loopback, for tests and
// the demo. etcd, kube-apiserver and kube-controller-manager are real. The
// kubelet is simulated: no container runs, and each one's status follows from a
// word in its image's name.
//
//	not-found      the pull fails: ErrImagePull and ImagePullBackOff in turn, not found
//	pull-timeout   the same, deadline exceeded
//	a capital      InvalidImageName, if it stands before any colon
//	no-config      CreateContainerConfigError, for a Secret that is missing
//	crash-loop     CrashLoopBackOff and Error in turn, or failed under restartPolicy Never
//	unschedulable  the pod is pending, for want of a node
//	never-ready    running, and never ready
//	gated          as never-ready, or as another word says, until the namespace has [GateLabel] set to [GateOpen]
//	slow           ready after two seconds
//
// Any other image is ready at once. Where a pod's restartPolicy is Never or
// OnFailure, a container completes in place of becoming ready.
//
// A container whose command is echo has the arguments as the log of each of its runs. A port-forward to the pod
// of the daemon's chart leads to this machine's loopback, where `decklog daemon --team` can stand in for it.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

// startTries is how often a start may lose the race for a free port.
const startTries = 5

// Sandbox is a running control plane. Any number can run at once.
type Sandbox struct {
	// Kubeconfig is the path of a self-contained file whose current context,
	// "sandbox", is an administrator's.
	Kubeconfig string
	// Config is the same administrator, with no client rate limit.
	Config *rest.Config
	// Bin is the folder that holds kubectl.
	Bin string

	dir       string
	client    kubernetes.Interface
	processes []*process
	kubelet   *kubelet
	audited   bool
	audit     auditLog
}

// Start returns a new sandbox once its API server, controllers and kubelet
// work. ctx bounds the start only: the sandbox runs until [Sandbox.Stop] or,
// on Linux, until this process dies.
//
// The programs are taken from $DECKLOG_SANDBOX_BIN, or else from what
// `make control-plane` left in or above the working directory.
func Start(ctx context.Context) (*Sandbox, error) { return start(ctx, false) }

// StartAudited is like [Start], with the audit log that [Sandbox.Writes] reads.
func StartAudited(ctx context.Context) (*Sandbox, error) { return start(ctx, true) }

func start(ctx context.Context, audited bool) (*Sandbox, error) {
	bin, err := findPrograms()
	if err != nil {
		return nil, err
	}
	for try := 1; ; try++ {
		dir, err := os.MkdirTemp("", "decklog-sandbox-")
		if err != nil {
			return nil, fmt.Errorf("start the sandbox: %w", err)
		}
		s := &Sandbox{Kubeconfig: filepath.Join(dir, "kubeconfig"), Bin: bin, dir: dir, audited: audited}
		err = s.start(ctx)
		if err == nil {
			return s, nil
		}
		s.Stop()
		if !errors.Is(err, errPortTaken) || try == startTries {
			return nil, fmt.Errorf("start the sandbox: %w", err)
		}
	}
}

func (s *Sandbox) start(ctx context.Context) error {
	ports, err := freePorts()
	if err != nil {
		return err
	}
	own, err := s.writeCredentials(loopbackURL("https", ports.apiServer))
	if err := errors.Join(err, os.WriteFile(s.path(auditPolicyFile), []byte(auditPolicy), 0o600)); err != nil {
		return err
	}
	s.client, err = kubernetes.NewForConfig(own)
	if err != nil {
		return err
	}
	for _, c := range []component{s.etcd(ports), s.apiServer(ports), s.controllerManager()} {
		if err := s.launch(ctx, c); err != nil {
			return err
		}
	}
	s.kubelet, err = startKubelet(ctx, s.client)
	return err
}

// Stop ends the sandbox and removes its files. Its state is of no further use,
// so the programs are killed rather than shut down.
func (s *Sandbox) Stop() {
	if s.kubelet != nil {
		s.kubelet.stop()
	}
	for _, p := range slices.Backward(s.processes) {
		p.kill()
	}
	_ = os.RemoveAll(s.dir)
}

func (s *Sandbox) path(name string) string { return filepath.Join(s.dir, name) }
