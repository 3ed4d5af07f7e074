package e2e

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestANoChangeDeployFromAFreshHomeAddsTwoSmallMessages(t *testing.T) {
	e, n := newFleet(t)
	e.withoutDaemon().newSigningKey()
	key := "DECKLOG_SIGNING_KEY=" + filepath.Join(e.dir, "key")
	e.vars = append(e.vars, key)
	var source string
	for _, value := range []string{"1", "2", "3"} {
		source = e.shop(config("one", value), config("two", value), config("three", value))
		e.ok("deploy", source)
	}
	e.ok("ledger", "flush")
	before := n.stream().CachedInfo().State

	// The job publishes only at its end, since a slow machine would make more packs of the same events.
	job := e.job()
	job.vars = append(job.vars, key)
	job.ok("deploy", source, "--nats=")
	job.ok("ledger", "flush")
	after := n.stream().CachedInfo().State
	assert.EqualValues(t, 2, after.Msgs-before.Msgs, "a pack, and the operation's end")
	assert.Less(t, after.Bytes-before.Bytes, uint64(5000))

	require.Contains(t, e.export("--fleet"), job.export("--all-clusters"), "every event comes back as it is stored")
	e.ok("ledger", "verify", "--fleet", "--strict", "--allowed-signers", "allowed_signers")
}
