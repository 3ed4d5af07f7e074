package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// newSigningKey makes the files "key" and "allowed_signers" in the working directory.
func (e *env) newSigningKey() {
	e.spawn("sh", "-ec", `ssh-keygen -q -t ed25519 -N "" -f key; echo "ci@example.com $(cat key.pub)" > allowed_signers`).exits(0)
}

func TestSigningMayStartMidwayAndAnAuditorNeedsOnlyTheExport(t *testing.T) {
	e := newEnv(t)
	e.newSigningKey()
	verify := []string{"ledger", "verify", "--allowed-signers", filepath.Join(e.dir, "allowed_signers")}
	e.ok("deploy", e.shop(config("one", "1")))
	assert.Contains(t, e.exits(4, verify...).stderr, "no allowed signer covers events 1 to")
	e.awaitNoDaemon()

	history := e.history()
	e.vars = append(e.vars, "DECKLOG_SIGNING_KEY=key.pub")
	assert.Contains(t, e.exits(2, "remove", "shop", "--yes").stderr, "DECKLOG_SIGNING_KEY: key.pub: the SSH agent is needed")
	assert.Equal(t, history, e.history())

	e.vars = append(e.vars, "DECKLOG_SIGNING_KEY=key")
	e.start("deploy", e.shop(app("one", "gated"))).awaitSaying("waiting for Deployment").kill()
	e.awaitPhase("Failed")
	e.awaitNoDaemon()
	assert.Contains(t, e.ok(verify...).stdout, "ci@example.com (SHA256:", "recovery has signed")

	e.write("head.txt", e.ok("ledger", "head", "--signature", "head.sig").stdout)
	e.spawn("sh", "-ec", "ssh-keygen -Y verify -n decklog -f allowed_signers -I ci@example.com -s head.sig < head.txt").exits(0)

	export := e.export("--all-clusters")
	e.ok("ledger", "backup", "backup.db")
	auditor := e.otherMachine()
	auditor.vars = []string{"KUBECONFIG=" + os.DevNull}
	auditor.ok(append(verify, auditor.write("ledger.jsonl", export))...)
	auditor.ok(append(verify, filepath.Join(e.dir, "backup.db"))...)
	revoked := auditor.exits(4, append(verify, "ledger.jsonl", "--revoked-keys", filepath.Join(e.dir, "key.pub"), "--revoked-keys", e.write("none", ""))...)
	assert.Contains(t, revoked.stderr, "it is revoked")
	// A recovery that takes over a second is signed on its way too, so the cut is before the first signature.
	beforeSigning, _, _ := strings.Cut(export, `"type":"HeadSigned"`)
	cut := beforeSigning[:strings.LastIndex(beforeSigning, "\n")+1]
	assert.Contains(t, auditor.exits(4, append(verify, auditor.write("cut.jsonl", cut))...).stdout, "no allowed signer covers events 1 to")
	auditor.newSigningKey()
	r := auditor.exits(4, "ledger", "verify", "ledger.jsonl", "--allowed-signers", "allowed_signers")
	require.Contains(t, r.stderr, "is not allowed: the file does not list it")
}
