package e2e

import (
	"encoding/csv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/cli/internal/view"
)

func TestTheLogHasDriftOutcomesAndCSV(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	e.ok("deploy", e.shop(config("one", "1")), "--message", "=1+1")
	e.edit("one", "other")
	e.ok("drift", "--repair", "--yes")
	assert.Contains(t, e.ok("log").stdout, "/one (edited by kubectl-patch)\n")

	e.edit("one", "again")
	e.ok("daemon", "--until-idle", "--observe="+e.ns)
	entries := decode[[]view.LogEntry](e, e.ok("log", "-o", "json").stdout)
	require.Len(t, entries, 3)
	assert.EqualValues(t, "drift", entries[2].Kind)
	assert.Equal(t, []string{"kubectl-patch"}, entries[2].EditedBy)
	assert.Equal(t, entries[0].ClusterName, entries[2].ClusterName)
	assert.Regexp(t, `shop +kubectl-patch +drift +- +Found .* was edited by kubectl-patch: data.value\n`, e.ok("log").stdout)
	assert.Len(t, e.log("--type", "OperationStarted"), 2)
	assert.Equal(t, e.log(), e.log("--fleet", "--state-namespace", e.state, "--nats", e.flushed()))

	rows, err := csv.NewReader(strings.NewReader(e.ok("log", "--outcome", "succeeded", "-o", "csv").stdout)).ReadAll()
	require.NoError(t, err)
	require.Len(t, rows, 3)
	assert.Contains(t, rows[1], "'=1+1")
	for _, word := range []string{"broken", ""} {
		assert.Contains(t, e.exits(2, "log", "--outcome", word).stderr, "the outcomes are succeeded")
	}
}
