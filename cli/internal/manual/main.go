// Manual generates documentation from decklog's tree of commands. It is not part of decklog.
//
// Usage:
//
//	manual reference FILE   writes the command reference, in Markdown
//	manual share FOLDER     writes the man pages and the shells' completions, laid out as in /usr/share
package main

import (
	"errors"
	"flag"
	"io"
	"log"
	"os"

	"github.com/spf13/cobra"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/cli/internal/tree"
)

func main() {
	log.SetFlags(0)
	version := flag.String("version", "dev", "the version that the man pages name")
	flag.Parse()
	root := newRoot(*version)
	err := errors.New("usage: manual [-version VERSION] (reference FILE | share FOLDER)")
	switch kind, path := flag.Arg(0), flag.Arg(1); {
	case flag.NArg() != 2:
	case kind == "reference":
		err = os.WriteFile(path, []byte(reference(root)), 0o644)
	case kind == "share":
		err = writeShare(root, path)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func newRoot(version string) *cobra.Command {
	return tree.New(app.New(version, io.Discard, io.Discard))
}
