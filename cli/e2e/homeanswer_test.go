package e2e

import (
	"slices"
	"strings"
	"sync"
)

// refreshedAlone has the homes in which `--local --refresh` may have recorded events, which that does not publish.
var refreshedAlone sync.Map

// forHomeAlone adds --local to a query that would otherwise be answered from the server that all tests share.
// That has every other test's ledgers too, so a test of the team's answer has a stream of its own: see [newFleet].
func (e *env) forHomeAlone(args []string) []string {
	choosesSource := func(arg string) bool { return arg == "--fleet" || arg == "--local" || arg == "--nats" }
	if !isQuery(args) || slices.ContainsFunc(args, choosesSource) || !e.usesSharedNATS() {
		return args
	}
	if slices.Contains(args, "--refresh") {
		refreshedAlone.Store(e.home, true)
	}
	return slices.Insert(slices.Clone(args), 1, "--local")
}

func isQuery(args []string) bool {
	if len(args) > 0 && args[0] == "diff" {
		return slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "--from") || strings.HasPrefix(arg, "--to") })
	}
	return len(args) > 0 && slices.Contains([]string{"list", "ls", "status", "failed", "log", "history", "stats"}, args[0])
}

func (e *env) usesSharedNATS() bool {
	for _, variable := range slices.Backward(e.vars) {
		if url, found := strings.CutPrefix(variable, "DECKLOG_NATS_URL="); found {
			return url == natsURL
		}
	}
	return false
}
