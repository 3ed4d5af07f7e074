// Command up runs a sandbox until it is interrupted. `make sandbox` builds it
// into the folder that holds decklog. With -air-gap, the sandbox also has a
// registry, and that folder gets the archives of the air-gap guide.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/decklog/decklog/cli/internal/sandbox"
	"github.com/decklog/decklog/cli/internal/sandbox/airgap"
)

const startTimeout = 2 * time.Minute

const instructions = `The sandbox is up. In another terminal:

  export KUBECONFIG=%s
  export DECKLOG_HOME=%s
  export PATH=%s:"$PATH"
  decklog install web docs/examples/charts/web -n demo --create-namespace --wait
  kubectl get pods --all-namespaces

Press ctrl+c to stop it and discard its state.
`

func main() {
	airGap := flag.Bool("air-gap", false, "set the sandbox up for docs/guides/air-gap.md")
	flag.Parse()
	if err := run(*airGap); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(airGap bool) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	startCtx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()

	fmt.Fprintln(os.Stderr, "Starting etcd, kube-apiserver and kube-controller-manager on 127.0.0.1...")
	s, err := sandbox.Start(startCtx)
	if err != nil {
		return err
	}
	defer s.Stop()
	if airGap {
		registry, err := airgap.Init(startCtx, s, "zarf")
		if err != nil {
			return err
		}
		defer registry.Stop()
		if err := airgap.WriteArchives(filepath.Dir(self)); err != nil {
			return err
		}
	}
	home := filepath.Join(filepath.Dir(s.Kubeconfig), "decklog") // it goes with the sandbox
	fmt.Printf(instructions, shellQuote(s.Kubeconfig), shellQuote(home), shellQuote(filepath.Dir(self)+":"+s.Bin))
	<-ctx.Done()
	return nil
}

func shellQuote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }
