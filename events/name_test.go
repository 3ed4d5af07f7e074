package events_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/events"
)

func TestNamesAreOneShortLine(t *testing.T) {
	for _, c := range []struct{ text, clean, fault string }{
		{"release-bot[bot]", "release-bot[bot]", ""},
		{"équipe می\u200cرود", "équipe می\u200cرود", ""},
		{"oncall\n::error::x", "oncall ::error::x", "control character"},
		{"\x1b[2Jon\u202ecall\u2028", "[2Jon call", "control character"},
		{" ::error::x", "error::x", "command in a job's log"},
		{"on ###vso[task.complete]", "on #vso[task.complete]", "command in a job's log"},
		{"arn:aws:iam::1:role/oncall", "arn:aws:iam::1:role/oncall", ""},
		{"on\xffcall", "on\ufffdcall", "not UTF-8"},
		{strings.Repeat("é", 129), strings.Repeat("é", 128), "more than 128 characters"},
	} {
		assert.Equal(t, c.clean, events.CleanName(c.text))
		assert.NoError(t, events.CheckName(c.clean))
		if c.fault != "" {
			assert.ErrorContains(t, events.CheckName(c.text), c.fault)
		}
	}
}

func TestActorIsThePersonUnlessItIsADaemon(t *testing.T) {
	account := events.Actor{User: "root", Host: "runner"}
	person := events.Actor{User: "root", Host: "runner", Person: "on\ncall", ClaimedBy: "github"}
	assert.Equal(t, []string{"root@runner", "root@runner"}, []string{account.Name(), account.String()})
	assert.Equal(t, []string{"on call", "on call as root@runner"}, []string{person.Name(), person.String()})
	assert.Equal(t, events.Actor{User: "root", Host: "runner", Daemon: true}, person.AsDaemon())
	assert.Equal(t, "root@runner (daemon)", person.AsDaemon().String())
}
