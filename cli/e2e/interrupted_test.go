package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/cli/internal/view"
)

func TestASettlersSignatureAccountsForADeadRunner(t *testing.T) {
	e, _ := newFleet(t)
	e.hurried()
	e.newSigningKey()
	signing := func() *env { return e.job().withVars("DECKLOG_SIGNING_KEY=" + filepath.Join(e.dir, "key")) }
	verify := []string{"ledger", "verify", "--fleet", "--allowed-signers", filepath.Join(e.dir, "allowed_signers")}
	auditor := e.job()

	for i, settle := range [][]string{{"recover", "shop"}, {"daemon", "--settle", "--until-idle"}} {
		runner := signing()
		deploy := runner.start("deploy", runner.shop(app("two", "gated"), config("one", settle[0]))).awaitSaying("waiting for Deployment")
		abandoned := runner.status().Operation.ID
		runner.ok("ledger", "flush")
		deploy.kill()
		runner.deleteHome()
		assert.Contains(t, auditor.exits(4, verify...).stderr, "no allowed signer covers events 1 to")

		signing().ok(settle...)
		verdict := auditor.ok(verify...).stdout
		assert.Contains(t, verdict, "operation "+abandoned+" was interrupted before its owner could sign events 1 to")
		assert.Equal(t, i+1, strings.Count(verdict, "ci@example.com has signed a record of that"))
		logged := decode[[]view.LogEntry](e, auditor.ok("log", "--operation", abandoned, "-o", "json").stdout)
		require.Len(t, logged, 1)
		assert.EqualValues(t, "Interrupted", logged[0].Outcome)
	}
	assert.Equal(t, 2, strings.Count(auditor.ok("history", "--type", "InterruptionRecorded").stdout, "was interrupted after its event"), "each is recorded once")
}
