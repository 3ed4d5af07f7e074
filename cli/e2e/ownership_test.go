package e2e

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
)

func (e *env) deleteLockFiles() {
	locks, err := filepath.Glob(filepath.Join(e.home, "run", "*.lock"))
	require.NoError(e, err)
	for _, lock := range locks {
		require.NoError(e, os.Remove(lock))
	}
}

func TestOwnerWhoseLockFileWasDeletedGivesWay(t *testing.T) {
	t.Parallel()
	for name, takeOver := range map[string]func(*env){
		"recover": func(e *env) { e.ok("recover") },
		"abandon": func(e *env) { e.ok("recover", "shop", "--abandon") },
		"deploy":  func(e *env) { e.ok("deploy", e.shop(config("one", "next"))) },
	} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t).withoutDaemon()
			e.lifetime = waitTimeout
			deploy := e.start("deploy", e.shop(app("one", "gated"), config("two", "2"))).awaitSaying("waiting for Deployment")
			e.deleteLockFiles()

			takeOver(e)
			history, releases := e.history(), e.releases()
			e.openGate()
			assert.Regexp(t, "another process has taken the package over.*lock", deploy.exits(1).stderr)
			assert.Len(t, e.history(), len(history))
			assert.Equal(t, releases, e.releases())
			e.ok("deploy", e.shop(config("one", "last")))
		})
	}
}

func TestOwnerGivesWayBeforeItsSuccessorHasAppended(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	e.lifetime = waitTimeout
	p := e.viaProxy()
	deploy := e.start("deploy", e.shop(app("one", "gated"))).awaitSaying("waiting for Deployment")
	e.deleteLockFiles()
	arrived := p.stall("POST", "selfsubjectreviews")
	successor := e.start("recover")
	arrived()
	assert.Contains(t, deploy.exits(1).stderr, "another process has taken the package over (it has the Lease)")
	assert.Empty(t, payloads[events.RecoveryBlocked](e))
	successor.kill()
	e.ok("recover")
}

func TestRefreshWaitsOutALeaseDatedInTheFuture(t *testing.T) {
	e := newEnv(t).hurried()
	e.otherMachine().ok("deploy", e.shop(config("one", "1")))
	e.kubectl("create", "-n", e.state, "-f", e.write("lease.yaml", `{apiVersion: coordination.k8s.io/v1, kind: Lease,
metadata: {name: decklog-package-shop}, spec: {holderIdentity: dead, leaseDurationSeconds: 15, renewTime: "2999-01-01T00:00:00.000000Z"}}`))
	assert.Contains(t, e.ok("list", "--refresh", "--lock-timeout", "200ms").stderr, "was read and not recorded")
	assert.Regexp(t, "shop .* Ready", e.ok("list", "--refresh").stdout)
}

// corruptEvents makes the ledger's events of one type unreadable, until repair is called.
func (e *env) corruptEvents(kind events.Type) (repair func()) {
	replace := func(from, to string) {
		stored, err := os.ReadFile(ledger.File(e.home))
		require.NoError(e, err)
		require.True(e, bytes.Contains(stored, []byte(from)))
		require.NoError(e, os.WriteFile(ledger.File(e.home), bytes.ReplaceAll(stored, []byte(from), []byte(to)), 0o600))
	}
	whole, corrupt := `"type":"`+string(kind)+`"`, `"type"?"`+string(kind)+`"`
	replace(whole, corrupt)
	return func() { replace(corrupt, whole) }
}

func TestUnreadableOperationIsNotTakenForAnothers(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	e.start("deploy", e.shop(app("one", "gated"))).awaitSaying("waiting for Deployment").kill()
	repair := e.corruptEvents(events.TypeOperationStarted)
	assert.Equal(t, 4, e.try("recover", "--release", e.ns+"/one", "--yes").code)
	repair()
	assert.Equal(t, []string{"pending-install"}, e.releases()["one"])

	e.ok("recover", "shop", "--abandon")
	repair = e.corruptEvents(events.TypeOperationStarted)
	assert.Equal(t, 4, e.try("daemon", "--until-idle", "--observe="+e.ns).code)
	repair()
	assert.Empty(t, e.observations())

	repair = e.corruptEvents(events.TypeOperationFinished)
	assert.Equal(t, 4, e.try("deploy", e.source("other", config("one", "1"))).code)
	repair()
	e.ok("deploy", e.shop(config("one", "1")))
}
