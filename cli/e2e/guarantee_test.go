package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/cli/internal/sandbox/guarantee"
)

// finish runs at the end of every test, for each of its machines. It checks the guarantees, runs `ledger
// verify`, and checks that NATS has delivered every event.
func (e *env) finish() {
	defer func() {
		if e.Failed() {
			log, _ := os.ReadFile(filepath.Join(e.home, "daemon.log"))
			e.Logf("history:\n%s\ndaemon.log:\n%s", lastLines(e.try("history", "--local", "--all-clusters").stdout), lastLines(string(log)))
			failed.Store(e.Name(), true)
		}
	}()
	e.awaitNoDaemon()
	if e.Failed() {
		return
	}
	e.ok("ledger", "verify")
	if e.cluster == node {
		return // the checker needs an audit log
	}
	evidence := e.checkGuarantees()
	if _, unpublished := refreshedAlone.Load(e.home); unpublished && len(evidence.Events) > 0 && e.usesSharedNATS() {
		e.ok("ledger", "flush")
	}
	for _, event := range evidence.Events {
		if slices.Contains(e.vars, "DECKLOG_NATS_URL="+natsURL) {
			e.await(fmt.Sprintf("event %d to reach the NATS subscriber", event.Seq), func() bool {
				_, ok := received.Load(string(event.Bytes()))
				return ok
			})
		}
	}
}

// lastLines keeps a long log from burying the failure that it is shown for.
func lastLines(text string) string {
	lines := strings.SplitAfter(text, "\n")
	return strings.Join(lines[max(0, len(lines)-80):], "")
}

func (e *env) checkGuarantees() *guarantee.Evidence {
	e.Helper()
	evidence := e.evidence()
	violations := guarantee.Check(evidence)
	assert.Equal(e, e.broken, brokenIn(violations), "%s", violations)
	return evidence
}

func brokenIn(violations []guarantee.Violation) (broken []guarantee.Guarantee) {
	for _, v := range violations {
		if !slices.Contains(broken, v.Guarantee) {
			broken = append(broken, v.Guarantee)
		}
	}
	return broken
}

// runLogFile is where commands write their step's id, each time that they run.
const runLogFile = "runs.txt"

func (e *env) evidence() *guarantee.Evidence {
	evidence, err := guarantee.Gather(context.Background(), e.home, e.cluster)
	require.NoError(e, err)
	evidence.Sensitive, evidence.Runs = append(evidence.Sensitive, e.sensitive...), map[string]int{}
	e.delayed.backdate(evidence)
	runLog, _ := os.ReadFile(filepath.Join(e.dir, runLogFile))
	for step := range strings.FieldsSeq(string(runLog)) {
		evidence.Runs[step]++
	}
	return evidence
}
