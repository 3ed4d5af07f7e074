package webhook

import (
	"encoding/json"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/decklog/decklog/daemon/internal/redact"
	"github.com/decklog/decklog/events"
)

// Format is the form in which a receiver takes messages.
type Format string

// The formats.
const (
	// Slack is the JSON of Slack's incoming webhooks, which other chat servers take too.
	Slack Format = "slack"
	// CloudEvents is a CloudEvent in structured mode.
	CloudEvents Format = "cloudevents"
)

// The most bytes of a name, of a sentence and of a cause, and the most items of a list.
const (
	maxName     = 256
	maxSentence = 600
	maxCause    = 1200
	maxItems    = 8
)

// byForm masks what an earlier version recorded whole. It is told no secret, and so masks those that show by their form.
var byForm redact.Redactor

// encode returns the body of the request for a message, and its content type.
func (f Format) encode(m Message) (body []byte, contentType string, err error) {
	m = m.Clean()
	if f == CloudEvents {
		body, err = json.Marshal(newCloudEvent(m))
		return body, "application/cloudevents+json; charset=utf-8", err
	}
	body, err = json.Marshal(slackMessage{Text: slackText(m)})
	return body, "application/json", err
}

type cloudEvent struct {
	SpecVersion     string    `json:"specversion"`
	ID              string    `json:"id"`
	Source          string    `json:"source"`
	Type            string    `json:"type"`
	Subject         string    `json:"subject,omitempty"`
	Time            time.Time `json:"time"`
	DataContentType string    `json:"datacontenttype"`
	Data            Message   `json:"data"`
}

func newCloudEvent(m Message) cloudEvent {
	return cloudEvent{
		SpecVersion: "1.0", ID: m.ID(), Source: "urn:decklog:notifications", Type: "dev.decklog.notification." + string(m.Topic),
		Subject: m.Package, Time: m.Time, DataContentType: "application/json", Data: m,
	}
}

// ID is the same each time that a message is posted.
func (m Message) ID() string { return m.Ledger + "/" + strconv.FormatUint(m.Seq, 10) }

// Clean returns the message with each text masked, on one line, and of bounded length.
func (m Message) Clean() Message {
	for _, name := range []*string{&m.Ledger, &m.Cluster, &m.StateNamespace, &m.Package, &m.Override, &m.ClusterName, &m.Version, &m.Operation, &m.By} {
		*name = line(*name, maxName)
	}
	m.Kind, m.Reason = events.OperationKind(line(string(m.Kind), maxName)), events.Reason(line(string(m.Reason), maxName))
	for _, sentence := range []*string{&m.CIRun, &m.Note, &m.Settling} {
		*sentence = line(byForm.Text(*sentence), maxSentence)
	}
	m.Cause = line(byForm.Text(m.Cause), maxCause)
	m.MoreDrift += max(0, len(m.Drift)-maxItems)
	m.Drift = cleanList(m.Drift)
	m.Next = cleanList(m.Next)
	return m
}

func cleanList(items []string) (clean []string) {
	for _, item := range items[:min(len(items), maxItems)] {
		clean = append(clean, line(byForm.Text(item), maxSentence))
	}
	return clean
}

// line returns text as one line of printable characters, in at most a number of bytes.
func line(text string, most int) string {
	words := strings.FieldsFunc(strings.ToValidUTF8(text, " "), func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	return cut(strings.Join(words, " "), most)
}

func cut(text string, most int) string {
	const ellipsis = " ..."
	if len(text) <= most {
		return text
	}
	return strings.TrimSpace(strings.ToValidUTF8(text[:most-len(ellipsis)], "")) + ellipsis
}
