// Decklog deploys packages of Helm charts to Kubernetes, and writes down each
// step before it takes it.
package main

import (
	"os"

	"github.com/decklog/decklog/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
