package clusterstate

import (
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
	"github.com/decklog/decklog/projector/secret"
)

// SecretState is how a package secret compares with the ledger.
type SecretState string

// The states, which package operation documents.
const (
	InSync  SecretState = "InSync"
	Behind  SecretState = "Behind"
	Missing SecretState = "Missing"
	Foreign SecretState = "Foreign"
	Busy    SecretState = "Busy"
)

// Finding is what a comparison of the ledger with the cluster found, and what
// was done about it.
type Finding struct {
	Key    events.Key
	State  SecretState
	Detail string
	// Repair says what was done, and is empty if nothing was.
	Repair string
	// Stored is what another writer's secret says, if the state is [Foreign].
	Stored *secret.Stored
	// Unrecorded is the package as the cluster has it, if a refresh could not record that because it is [Busy].
	Unrecorded *projector.Package

	verdict  secret.Verdict
	releases map[events.Release]secret.Release
}

// Removed reports whether the secret is missing because another tool has removed the package.
func (f Finding) Removed() bool { return f.State == Missing && f.verdict == secret.Removed }
