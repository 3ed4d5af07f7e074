// Package cli is decklog's command line, which [Main] runs.
package cli

import (
	"io"
	"log"
	"os"
	"runtime/debug"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/cli/internal/tree"
)

// version is set by the linker.
var version string

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); version == "" && ok {
		return info.Main.Version
	}
	return version
}

// Main runs a command line, less the program's name, and returns its exit code.
// It takes over the process's signals and its global loggers.
func Main(args []string) int {
	// Helm and client-go log values and request bodies, unredacted.
	log.SetOutput(io.Discard)
	klog.SetLogger(logr.Discard())

	app.TakeNotifyURL() // before any child process can inherit it
	a := app.New(buildVersion(), os.Stdout, os.Stderr)
	a.WatchSignals()
	root := tree.New(a)
	root.SetArgs(args)
	return a.Finish(root.ExecuteC())
}
