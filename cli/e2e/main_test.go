// Package e2e drives the built binary against real control planes and a real
// NATS server, with real signals.
package e2e

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/decklog/decklog/cli/internal/sandbox"
	"github.com/decklog/decklog/ledger/mirror/embedded"
)

// What all tests share.
var (
	// binary is built as a release is, and crashable with the ledger's crash points.
	binary, crashable string
	// plain never has the Package CRD. Only the tests that install it use withCRD.
	plain, withCRD *sandbox.Sandbox
	// node is a cluster with a real kubelet. If it is set, the other two are not.
	node    *sandbox.Sandbox
	natsURL string
	// received holds every message that a NATS subscriber has got.
	received sync.Map
	// failed holds the names of the tests that have failed, for the last lines of a long output.
	failed sync.Map
)

func TestMain(m *testing.M) {
	// Under nohup, the programs that the tests start would ignore SIGHUP too.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	flag.Parse()
	if err := runTests(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// buildTag is the one that the Makefile builds with.
const buildTag = "kustomize_disable_go_plugin_support"

func runTests(m *testing.M) error {
	dir, err := os.MkdirTemp("", "decklog-e2e-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	binary, crashable = filepath.Join(dir, "decklog"), filepath.Join(dir, "crashable")
	programs, sandboxes := map[string][]string{binary: append(coverageFlags(), "-tags="+buildTag)}, []**sandbox.Sandbox{}
	if kubeconfig := os.Getenv("NODE_KUBECONFIG"); kubeconfig == "" {
		programs[crashable], sandboxes = []string{"-tags=crashpoints," + buildTag}, append(sandboxes, &plain, &withCRD)
	} else {
		node, err = sandbox.Existing(kubeconfig, dir)
		if err != nil {
			return err
		}
	}
	for program, flags := range programs {
		out, err := exec.Command("go", slices.Concat([]string{"build", "-ldflags=-s -w", "-o", program}, flags, []string{"../decklog"})...).CombinedOutput()
		if err != nil {
			return fmt.Errorf("build decklog: %w\n%s", err, out)
		}
	}
	if err := os.Chmod(dir, 0o755); err != nil { // one test runs it as another user
		return err
	}
	if err := createCoverageCounters(filepath.Join(dir, "coverage")); err != nil {
		return err
	}

	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	defer cancel()
	var starting errgroup.Group
	for _, s := range sandboxes {
		starting.Go(func() (err error) {
			*s, err = sandbox.StartAudited(ctx)
			return err
		})
		defer func() {
			if *s != nil {
				(*s).Stop()
			}
		}()
	}
	if err := starting.Wait(); err != nil {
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
	if _, err := conn.Subscribe("decklog.>", func(msg *nats.Msg) { received.Store(string(msg.Data), true) }); err != nil {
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
