// Command up runs a sandbox until it is interrupted. `make sandbox` builds it
// into the folder that holds decklog.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/decklog/decklog/cli/internal/sandbox"
)

const startTimeout = 2 * time.Minute

const instructions = `The sandbox is up. In another terminal:

  export KUBECONFIG=%s
  export DECKLOG_HOME=%s
  export PATH=%s:"$PATH"
  decklog deploy docs/examples/hello
  kubectl get pods --all-namespaces

Press ctrl+c to stop it and discard its state.
`

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run() error {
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
	home := filepath.Join(filepath.Dir(s.Kubeconfig), "decklog") // it goes with the sandbox
	fmt.Printf(instructions, shellQuote(s.Kubeconfig), shellQuote(home), shellQuote(filepath.Dir(self)+":"+s.Bin))
	<-ctx.Done()
	return nil
}

func shellQuote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }
