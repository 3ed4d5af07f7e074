package mirror

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/decklog/decklog/events"
)

// allSubjects matches every event. Its wildcards stand for the ledger, the package and the type.
const allSubjects = "decklog.*.*.*"

// Filter selects messages by their subjects. An empty field selects all.
type Filter struct {
	Ledger  string
	Package string
	Type    events.Type
}

func (f Filter) subjects() string {
	subject := "decklog"
	for _, name := range []string{f.Ledger, f.Package, string(f.Type)} {
		if name == "" {
			subject += ".*"
		} else {
			subject += "." + subjectToken(name)
		}
	}
	return subject
}

func ledgerFilters(ledgers []string) (filters []Filter) {
	for _, id := range ledgers {
		filters = append(filters, Filter{Ledger: id})
	}
	return filters
}

// subjectToken makes a name fit for a subject. An event that the stream did
// not match would hold up all that follow it.
func subjectToken(name string) string {
	return strings.Map(func(r rune) rune {
		if r <= ' ' || strings.ContainsRune(".*>", r) {
			return '_'
		}
		return r
	}, cmp.Or(name, "_"))
}

// cloudEvent returns the message for an event, in CloudEvents' binary mode.
func cloudEvent(e events.Event) *nats.Msg {
	seq := strconv.FormatUint(e.Seq, 10)
	msg := &nats.Msg{
		Subject: strings.Join([]string{"decklog", e.Ledger, subjectToken(e.Package), subjectToken(string(e.Type))}, "."),
		Data:    e.Bytes(),
		Header: nats.Header{
			jetstream.MsgIDHeader: {e.Ledger + "/" + seq},
			"ce-specversion":      {"1.0"},
			"ce-id":               {seq},
			"ce-source":           {"urn:decklog:ledger:" + e.Ledger},
			"ce-type":             {"dev.decklog." + string(e.Type)},
			"ce-time":             {e.Time.Format(time.RFC3339Nano)},
			"content-type":        {"application/json"},
		},
	}
	if e.Package != "" {
		msg.Header.Set("ce-subject", e.Package)
	}
	return msg
}

// Message is a message that was read from the stream.
type Message struct {
	// Position is its sequence number in the stream, which all ledgers share.
	Position uint64
	subject  string
	body     []byte
}

// Event returns the event in the message, if there is one. Anyone who may publish can
// put anything in the stream, so an event counts only on its own ledger's subjects.
func (m Message) Event() (events.Event, bool) {
	e, err := events.Decode(m.body)
	return e, err == nil && e.Seq > 0 && m.isUnder(e.Ledger)
}

// Events returns the events in the message that its filter selects, in order. It reports false if the message holds none at all.
func (m Message) Events() ([]events.Event, bool) {
	if e, valid := m.Event(); valid {
		return []events.Event{e}, true
	}
	return nil, false
}

func (m Message) isUnder(ledger string) bool {
	return ledger == subjectToken(ledger) && strings.HasPrefix(m.subject, "decklog."+ledger+".")
}
