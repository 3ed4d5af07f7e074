package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"github.com/decklog/decklog/ledger/filelock"
)

const (
	benchPackage = "bench"
	// waitTimeout is how long a wait for some condition may take.
	waitTimeout = 2 * time.Minute
	// helmGaveUp is in the error with which Helm 4.2 now and then stops waiting for a deletion in the foreground.
	helmGaveUp = "still exists. status: Terminating"
)

const chartTemplate = `apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}}
data: {greeting: hello}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .Release.Name }}}
spec:
  selector: {matchLabels: {app: {{ .Release.Name }}}}
  template:
    metadata: {labels: {app: {{ .Release.Name }}}}
    spec:
      containers: [{name: app, image: "example.test/{{ .Values.image }}:1"}]
`

// workspace is one run's own folder, home and namespace, with the same charts described to every tool.
type workspace struct {
	*bench
	ctx        context.Context
	dir, ns    string
	kubeconfig string
	releases   []string
	client     kubernetes.Interface
	// homes counts the homes that have been left. None is deleted, since its daemon may still be writing to the mirror.
	homes int
	// requests counts those that came through the proxy, if there is one.
	requests atomic.Int64
}

// inWorkspace calls work with a new workspace that has a number of charts of one image. If counted is set,
// requests go through a proxy that counts them, which takes time.
func (b *bench) inWorkspace(ctx context.Context, charts int, image string, counted bool, work func(*workspace) error) error {
	cluster, err := b.cluster(ctx)
	if err != nil {
		return err
	}
	s := &workspace{bench: b, ctx: ctx, kubeconfig: cluster.Kubeconfig, client: kubernetes.NewForConfigOrDie(cluster.Config)}
	s.dir, err = os.MkdirTemp(b.dir, "workspace-")
	if err != nil {
		return err
	}
	s.ns = filepath.Base(s.dir)
	if err := s.writeCharts(charts, image); err != nil {
		return err
	}
	if counted {
		proxy, err := cluster.Proxy(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
			s.requests.Add(1)
			forward.ServeHTTP(w, r)
		})
		if err != nil {
			return err
		}
		defer proxy.Close()
		s.kubeconfig = filepath.Join(s.dir, "kubeconfig")
		if err := proxy.WriteKubeconfig(s.kubeconfig); err != nil {
			return err
		}
	}
	return errors.Join(work(s), s.awaitDaemonExit())
}

func (s *workspace) writeCharts(charts int, image string) error {
	var zarf, helmfile strings.Builder
	s.releases = nil
	fmt.Fprintf(&zarf, "kind: ZarfPackageConfig\nmetadata: {name: %s}\ncomponents:\n", benchPackage)
	helmfile.WriteString("helmDefaults: {wait: true, createNamespace: true}\nreleases:\n")
	for i := range charts {
		name := fmt.Sprintf("app-%03d", i)
		s.releases = append(s.releases, name)
		fmt.Fprintf(&zarf, "- {name: %s, required: true, charts: [{name: %[1]s, namespace: %s, version: 1.0.0, localPath: chart}]}\n", name, s.ns)
		fmt.Fprintf(&helmfile, "- {name: %s, namespace: %s, chart: ./chart}\n", name, s.ns)
	}
	err := os.MkdirAll(filepath.Join(s.dir, "chart", "templates"), 0o700)
	for name, content := range map[string]string{
		"zarf.yaml": zarf.String(), "helmfile.yaml": helmfile.String(),
		"chart/Chart.yaml":         "{apiVersion: v2, name: app, version: 1.0.0}",
		"chart/values.yaml":        "image: " + image,
		"chart/templates/app.yaml": chartTemplate,
	} {
		err = errors.Join(err, os.WriteFile(filepath.Join(s.dir, name), []byte(content), 0o600))
	}
	return err
}

func (s *workspace) home() string { return filepath.Join(s.dir, fmt.Sprint("home-", s.homes)) }

// command returns a command whose environment has none of the user's own settings.
func (s *workspace) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.ctx, program, args...)
	cmd.Dir = s.dir
	cmd.Env = []string{"PATH=" + s.peers + ":" + os.Getenv("PATH"), "HOME=" + s.dir, "KUBECONFIG=" + s.kubeconfig, "DECKLOG_HOME=" + s.home()}
	return cmd
}

func (s *workspace) decklogCommand(args ...string) *exec.Cmd {
	return s.command(s.decklog, slices.Concat(args, []string{"--state-namespace", s.ns})...)
}

func (s *workspace) helmCommand(args ...string) *exec.Cmd {
	return s.command(filepath.Join(s.peers, "helm"), args...)
}

// runAll runs commands one after another, and returns what they cost together.
func (s *workspace) runAll(commands ...*exec.Cmd) (total usage, err error) {
	before := s.requests.Load()
	for _, cmd := range commands {
		u, _, err := run(cmd)
		if err != nil && strings.Contains(err.Error(), helmGaveUp) {
			progress("Helm has ended an uninstall before its Deployment was gone, which counts as done")
		} else if err != nil {
			return total, err
		}
		total = total.plus(u)
	}
	total.requests = s.requests.Load() - before
	return total, nil
}

// awaitDaemonExit waits for the daemon that a command started, so that it does not slow the next command.
func (s *workspace) awaitDaemonExit() error {
	return s.await("the daemon to exit", func() (bool, error) { return !filelock.Held(filepath.Join(s.home(), "run", "daemon.lock")), nil })
}

// awaitPods waits until the namespace has a number of pods, which shows that a tool has done its work.
func (s *workspace) awaitPods(want int) error {
	return s.await(fmt.Sprint(want, " pods"), func() (bool, error) {
		pods, err := s.client.CoreV1().Pods(s.ns).List(s.ctx, metav1.ListOptions{})
		return err == nil && len(pods.Items) == want, err
	})
}

// awaitWorkloads waits until the namespace's Deployments are ready.
func (s *workspace) awaitWorkloads() error {
	return s.await("the Deployments", func() (bool, error) {
		all, err := s.client.AppsV1().Deployments(s.ns).List(s.ctx, metav1.ListOptions{})
		return err == nil && !slices.ContainsFunc(all.Items, func(d appsv1.Deployment) bool { return d.Status.AvailableReplicas < *d.Spec.Replicas }), err
	})
}

func (s *workspace) await(what string, holds func() (bool, error)) error {
	err := wait.PollUntilContextTimeout(s.ctx, 20*time.Millisecond, waitTimeout, true, func(context.Context) (bool, error) { return holds() })
	if err != nil {
		return fmt.Errorf("wait for %s: %w", what, err)
	}
	return nil
}
