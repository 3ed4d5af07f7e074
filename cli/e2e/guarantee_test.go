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

// finish ends every test, for each of its machines: the guarantees hold, the
// shipped check agrees, and NATS has carried every event.
func (e *env) finish() {
	defer func() {
		if e.Failed() {
			log, _ := os.ReadFile(filepath.Join(e.home, "daemon.log"))
			e.Logf("history:\n%s\ndaemon.log:\n%s", e.try("history", "--all-clusters").stdout, log)
		}
	}()
	if e.awaitNoDaemon(); e.Failed() {
		return
	}
	e.ok("ledger", "verify")
	evidence := e.checkGuarantees()
	for _, event := range evidence.Events {
		if slices.Contains(e.vars, "DECKLOG_NATS_URL="+natsURL) {
			e.await(fmt.Sprintf("event %d to reach the NATS subscriber", event.Seq), func() bool {
				_, ok := received.Load(string(event.Bytes()))
				return ok
			})
		}
	}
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

// tallyFile is where commands write their step's id, each time that they run.
const tallyFile = "runs.txt"

func (e *env) evidence() *guarantee.Evidence {
	evidence, err := guarantee.Gather(context.Background(), e.home, e.cluster)
	require.NoError(e, err)
	evidence.Sensitive, evidence.Runs = append(evidence.Sensitive, e.sensitive...), map[string]int{}
	tally, _ := os.ReadFile(filepath.Join(e.dir, tallyFile))
	for step := range strings.FieldsSeq(string(tally)) {
		evidence.Runs[step]++
	}
	return evidence
}
