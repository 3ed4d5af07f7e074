package webhook

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/events"
)

var failure = Message{
	Ledger: "abc", Seq: 9, Time: time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC), Topic: Failed,
	Key: events.Key{Cluster: "c1", StateNamespace: "zarf", Package: "web", Override: "shop"}, ClusterName: "prod",
	Kind: events.Deploy, By: "release-bot", CIRun: "https://ci.example/runs/7", Reason: events.ReasonTimeout, Cause: "not ready",
	Next: []string{"go back: decklog rollback web -n shop --context admin@prod"},
}

// withText returns a message that has some text wherever users can put any.
func withText(text string) Message {
	list := slices.Repeat([]string{text}, 20)
	return Message{
		Key: events.Key{Package: text, Override: text}, ClusterName: text, Version: text, Kind: events.OperationKind(text), By: text, CIRun: text,
		Note: text, Reason: events.Reason(text), Cause: text, Settling: text, Drift: list, Next: list,
	}
}

func TestSlackMessage(t *testing.T) {
	assert.Equal(t, "The deploy of `web -n shop` in `prod` failed.\nCI run: https://ci.example/runs/7\n"+
		"```\nWhen: 2027-01-04 12:00:00 UTC\nBy: release-bot\nReason: Timeout\nCause: not ready\n```\n"+
		"What to do:\n```\ngo back: decklog rollback web -n shop --context admin@prod\n```", slackText(failure.Clean()))
}

func TestCloudEvent(t *testing.T) {
	body, contentType, err := CloudEvents.encode(failure)
	require.NoError(t, err)
	assert.Contains(t, contentType, "application/cloudevents+json")
	assert.JSONEq(t, `{
		"specversion": "1.0", "id": "abc/9", "source": "urn:decklog:notifications", "type": "dev.decklog.notification.Failed",
		"subject": "web", "time": "2027-01-04T12:00:00Z", "datacontenttype": "application/json",
		"data": {
			"ledger": "abc", "seq": 9, "time": "2027-01-04T12:00:00Z", "topic": "Failed", "cluster": "c1", "clusterName": "prod",
			"stateNamespace": "zarf", "package": "web", "namespaceOverride": "shop", "kind": "deploy", "by": "release-bot",
			"ciRun": "https://ci.example/runs/7", "reason": "Timeout", "cause": "not ready",
			"next": ["go back: decklog rollback web -n shop --context admin@prod"]
		}}`, string(body))
}

func TestUsersTextStaysText(t *testing.T) {
	harmless := slackText(withText("x").Clean())
	for text, live := range map[string]string{
		"<!channel> <@U123>":          "<",
		"@here (@channel) @@all":      "@channel",
		"@here":                       "@here",
		"[login](https://evil.test/)": "://",
		"see www.evil.test":           "www.",
		"``` *bold* `":                "\x00",
		"a\nBy: somebody\r\u2028b":    "\nBy: somebody",
		"\x1b[31m\u202eright":         "\u202e",
	} {
		got := slackText(withText(text).Clean())
		assert.NotContains(t, got, live)
		assert.Equal(t, strings.Count(harmless, "`"), strings.Count(got, "`"), text)
		assert.Equal(t, strings.Count(harmless, "\n"), strings.Count(got, "\n"), text)
	}
}

func TestMessagesAreBoundedAndMasked(t *testing.T) {
	long := withText(strings.Repeat("<é ", 10000))
	assert.Less(t, len(slackText(long.Clean())), 4000)
	assert.Equal(t, long.Clean(), long.Clean().Clean())

	const command = "psql postgres://app:hunter2hunter2@db/shop"
	old := Message{Cause: command, Note: command, Settling: command, CIRun: command, Drift: []string{command}, Next: []string{command}}
	for _, format := range []Format{Slack, CloudEvents} {
		body, _, err := format.encode(long)
		require.NoError(t, err)
		assert.Less(t, len(body), 64<<10)
		body, _, err = format.encode(old)
		require.NoError(t, err)
		assert.NotContains(t, string(body), "hunter2")
	}
}
