package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
)

func (e *env) ledgerFile() []byte {
	content, err := os.ReadFile(ledger.File(e.home))
	require.NoError(e, err)
	return content
}

func (e *env) setLedgerFile(content []byte) {
	require.NoError(e, os.WriteFile(ledger.File(e.home), content, 0o600))
}

func TestDeletedHomeComesBackFromTheMirror(t *testing.T) {
	e, _ := newFleet(t)
	e.ok("deploy", e.shop(config("one", "1").withOnRemove("{after: ["+note("cleaned")+"]}")))
	e.exits(1, "deploy", e.shop(config("one", "2").withOnRemove("{after: ["+note("cleaned")+"]}"), config("two", "2").with(rejected)))
	history, secret, listed, failures := e.export(), e.secret(), e.ok("list", "-o", "json").stdout, e.failures()
	e.deleteHome()
	e.kubectl("delete", "-n", e.state, "secret/zarf-package-shop")

	e.ok("ledger", "restore")
	rest, same := strings.CutPrefix(e.export(), history)
	require.True(t, same)
	assert.Equal(t, events.TypeLedgerRestored, eventsIn(e, rest)[0].Type)
	e.ok("rebuild")
	assert.Equal(t, secret.Data, e.secret().Data)
	assert.Equal(t, listed, e.ok("list", "-o", "json").stdout)
	assert.Equal(t, failures, e.failures())
	e.ok("ledger", "verify", e.write("export.jsonl", e.export()))

	assert.Contains(t, e.exits(1, "deploy", e.shop(config("three", "3")), "--prune").stderr, "commands that came from", "text from NATS runs only with consent")
	assert.Empty(t, e.notes())
	e.ok("rollback", "shop", "--to", "1", "--yes")
	assert.Equal(t, "1", e.value("one"))
	e.ok("ledger", "verify", "--fleet")
}

func TestDamagedLedgerNamesItsRepairAndIsKept(t *testing.T) {
	e := newEnv(t)
	e.vars = nil
	e.ok("deploy", e.shop(config("one", "1")))
	e.awaitNoDaemon()
	history, intact := e.export(), e.ledgerFile()

	for _, damaged := range [][]byte{intact[:len(intact)/8], {}, []byte(strings.Repeat("noise", 9000))} {
		e.setLedgerFile(damaged)
		for _, command := range []string{"list", "history", "failed", "rebuild", "recover", "daemon", "ledger verify", "ledger head", "ledger flush", "ledger backup b"} {
			assert.Contains(t, e.exits(4, strings.Fields(command)...).stderr, "`decklog ledger restore` repairs it", command)
		}
		restoration := decode[ledger.Restoration](e, e.ok("ledger", "restore", "-o", "json").stdout)
		assert.Contains(t, e.export(), history)
		kept, err := os.ReadFile(restoration.Replaced)
		require.NoError(t, err)
		assert.Equal(t, damaged, kept)
	}
	e.ok("rebuild", "--check")
}

func TestBackupOfADeployUnderWayIsSettledAndNotContinued(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	backup := filepath.Join(e.dir, "backup.db")
	deploy := e.start("deploy", e.scripted("", `
    charts: [{name: one, namespace: $NS, localPath: `+filepath.Join(e.shop(app("one", "gated")), "one")+`}]
    actions: {onDeploy: {onFailure: [`+note("ran")+`]}}`), "--on-failure", "rollback").awaitSaying("waiting for Deployment")
	e.ok("ledger", "backup", backup)
	e.ok("ledger", "backup", backup)
	assert.Contains(t, e.exits(2, "ledger", "backup", e.kubeconfig).stderr, "not an earlier backup")
	assert.Contains(t, e.exits(3, "ledger", "restore", backup).stderr, "by a daemon or an operation")
	deploy.kill()
	e.deleteHome()

	e.ok("ledger", "verify", backup)
	e.ok("ledger", "restore", backup)
	assert.Contains(t, e.ok("recover").stdout, "one/onFailure/1 has not run")
	e.expect(events.PhaseFailed, events.ReasonInterrupted)
	assert.Empty(t, e.releases(), "its policy is carried out, as another machine's is")
	assert.Empty(t, e.notes(), "but its commands do not run")
}

func TestRestoreRefusesWhatItCannotUse(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	e.ok("deploy", e.shop(config("one", "1")), "--message", "the truth")
	intact, export := e.export(), e.write("export.jsonl", e.export())
	for want, args := range map[string][]string{
		"cannot read":                {"absent.db"},
		"is neither":                 {e.kubeconfig},
		"no events":                  {e.write("empty", "")},
		"the last event is":          {export, "--through", "999"},
		`no ledger "absent"`:         {"--ledger", "absent"},
		"pass --yes to set it aside": {export, "--through", "2"},
		"--nats":                     {"--nats", ""},
	} {
		assert.Contains(t, e.exits(2, append([]string{"ledger", "restore"}, args...)...).stderr, want)
	}
	forged := e.write("forged.jsonl", strings.Replace(intact, "pending-install", "fiction", 1))
	assert.Regexp(t, `forged.jsonl: .* event \d was changed`, e.exits(4, "ledger", "restore", forged).stderr)
	assert.Equal(t, intact, e.export())

	salvage := e.otherMachine()
	salvage.ok("ledger", "restore", forged, "--through", "2")
	assert.Len(t, salvage.history(), 3)
	salvage.ok("recover")
	assert.Equal(t, events.ReasonSuperseded, payloads[events.OperationFinished](salvage)[0].Reason)
	salvage.expect(events.PhaseReady, events.ReasonDeployed)
}

func TestRestoreDoesNotTakeALedgerThatItCannotReadForNone(t *testing.T) {
	e := withReleasedHome(t)
	backup := e.write("export.jsonl", e.released("history.jsonl"))
	intact := e.ledgerFile()
	defer e.setLedgerFile(intact)
	e.editLedger(func(tx *bolt.Tx) error { return tx.Bucket([]byte("meta")).Put([]byte("format"), []byte("99")) })
	newer := e.ledgerFile()
	assert.Contains(t, e.exits(2, "ledger", "restore", backup).stderr, "written by a newer decklog")
	assert.Equal(t, newer, e.ledgerFile())
}
