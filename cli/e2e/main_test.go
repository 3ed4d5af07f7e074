// Package e2e drives the built binary against real control planes and a real
// NATS server, with real signals.
package e2e

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"
	"helm.sh/helm/v3/pkg/kube"

	"github.com/decklog/decklog/cli/internal/sandbox"
	"github.com/decklog/decklog/ledger/mirror"
	"github.com/decklog/decklog/ledger/mirror/embedded"
)

// What all tests share.
var (
	// binary is built as a release is, except that a test may shorten its times. crashable also has the ledger's crash points.
	binary, crashable string
	// plain never has the Package CRD. Only the tests that install it use withCRD.
	plain, withCRD *sandbox.Sandbox
	// node is a cluster with a real kubelet. If it is set, the other two are not.
	node    *sandbox.Sandbox
	natsURL string
	// received holds every message that a NATS subscriber has got, and the events that were packed in any.
	received sync.Map
	// failed holds the names of the tests that have failed, for the last lines of a long output.
	failed sync.Map
)

func TestMain(m *testing.M) {
	// Under nohup, the programs that the tests start would ignore SIGHUP too.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	debug.SetGCPercent(400)            // the tests share their cores with all that they start
	kube.ManagedFieldsManager = "helm" // as in the real program
	flag.Parse()
	if err := runTests(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// buildTag is the one that the Makefile builds with. Any build without it would compile Helm and decklog again.
const buildTag = "kustomize_disable_go_plugin_support"

// timescaleVariable is the environment variable by which [env.hurried] shortens the times of a process.
const timescaleVariable = "DECKLOG_TEST_TIMESCALE"

// build compiles a main package. Of two flags with one name, the later counts.
func build(program, source string, flags ...string) error {
	link := "-ldflags=-s -w -X=github.com/decklog/decklog/daemon/timescale.variable=" + timescaleVariable
	out, err := exec.Command("go", slices.Concat([]string{"build", "-tags=" + buildTag, link, "-o", program}, flags, []string{source})...).CombinedOutput()
	if err != nil {
		return fmt.Errorf("build %s: %w\n%s", source, err, out)
	}
	return nil
}

// setUp builds the binaries, and meanwhile starts the sandboxes. With a real node, it needs only one binary.
func setUp(dir string) (err error) {
	binary = filepath.Join(dir, "decklog")
	if kubeconfig := os.Getenv("NODE_KUBECONFIG"); kubeconfig != "" {
		node, err = sandbox.Existing(kubeconfig, dir)
		return errors.Join(err, build(binary, "../decklog", coverageFlags()...))
	}

	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	defer cancel()
	var starting errgroup.Group
	for _, s := range []**sandbox.Sandbox{&plain, &withCRD} {
		starting.Go(func() (err error) {
			*s, err = sandbox.StartAudited(ctx)
			return err
		})
	}
	crashable = filepath.Join(dir, "crashable")
	return errors.Join(
		build(binary, "../decklog", coverageFlags()...),
		build(crashable, "../decklog", "-tags=crashpoints,"+buildTag),
		starting.Wait(),
	)
}

func stopSandboxes() {
	for _, s := range []*sandbox.Sandbox{plain, withCRD} {
		if s != nil {
			s.Stop()
		}
	}
}

func runTests(m *testing.M) error {
	dir, err := os.MkdirTemp("", "decklog-e2e-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := os.Chmod(dir, 0o755); err != nil { // some tests run decklog as another user
		return err
	}
	if err := createCoverageCounters(filepath.Join(dir, "coverage")); err != nil {
		return err
	}
	defer stopSandboxes()
	if err := setUp(dir); err != nil {
		return err
	}

	server, err := embedded.Start(filepath.Join(dir, "nats"))
	if err != nil {
		return err
	}
	defer server.Stop()
	natsURL = server.URL()
	conn, err := nats.Connect(natsURL)
	if err != nil {
		return err
	}
	defer conn.Close()
	receive := func(msg *nats.Msg) {
		received.Store(string(msg.Data), true)
		unpacked, _ := mirror.Received(msg).Events()
		for _, e := range unpacked {
			received.Store(string(e.Bytes()), true)
		}
	}
	if _, err := conn.Subscribe("decklog.>", receive); err != nil {
		return err
	}

	code := m.Run()
	for name := range failed.Range {
		fmt.Println("failed:", name)
	}
	if code != 0 {
		return fmt.Errorf("exit status %d", code)
	}
	return saveCoverage()
}
