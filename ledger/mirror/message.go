package mirror

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger/mirror/internal/pack"
)

// allSubjects matches every event. Its wildcards stand for the ledger, the package and the type.
const allSubjects = "decklog.*.*.*"

// packedType stands in the place of a type in the subject of a message that holds several events.
const packedType events.Type = "Packed"

// Filter selects events by the subjects that they have as messages of their own, packed or not. An empty field selects all.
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

// packedSubjects returns those of the packs that may hold events which the filter's subjects miss, or "".
func (f Filter) packedSubjects() string {
	if !slices.Contains(packedTypes, f.Type) || f.Type == events.TypeOperationFinished {
		return ""
	}
	f.Type = packedType
	return f.subjects()
}

func (f Filter) selects(e events.Event) bool {
	return (f.Package == "" || subjectToken(f.Package) == subjectToken(e.Package)) && (f.Type == "" || f.Type == e.Type)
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

// outgoing is a message to publish, and the first event in it.
type outgoing struct {
	*nats.Msg
	seq uint64
}

// cloudEvent returns a message in CloudEvents' binary mode. Its id is unique within the ledger of its first event.
func cloudEvent(first events.Event, kind events.Type, id string, body []byte) outgoing {
	return outgoing{seq: first.First(), Msg: &nats.Msg{
		Subject: strings.Join([]string{"decklog", first.Ledger, subjectToken(first.Package), subjectToken(string(kind))}, "."),
		Data:    body,
		Header: nats.Header{
			jetstream.MsgIDHeader: {first.Ledger + "/" + id},
			"ce-specversion":      {"1.0"},
			"ce-id":               {id},
			"ce-source":           {"urn:decklog:ledger:" + first.Ledger},
			"ce-type":             {"dev.decklog." + string(kind)},
		},
	}}
}

// plainMessage returns the message for one event or stand-in.
func plainMessage(e events.Event) outgoing {
	id := strconv.FormatUint(e.Seq, 10)
	if e.Type == events.TypeWithheld {
		id = fmt.Sprintf("withheld-%d-%d", e.First(), e.Seq)
	}
	msg := cloudEvent(e, e.Type, id, e.Bytes())
	msg.Header.Set("ce-time", e.Time.Format(time.RFC3339Nano))
	msg.Header.Set("content-type", "application/json")
	if e.Package != "" {
		msg.Header.Set("ce-subject", e.Package)
	}
	return msg
}

// packedMessage returns the message for consecutive events of one package.
func packedMessage(run []events.Event) outgoing {
	stored := make([][]byte, len(run))
	for i, e := range run {
		stored[i] = e.Bytes()
	}
	return cloudEvent(run[0], packedType, fmt.Sprintf("%d-%d", run[0].Seq, run[len(run)-1].Seq), pack.Pack(stored))
}

// Message is a message that was read from the stream.
type Message struct {
	// Position is its sequence number in the stream, which all ledgers share.
	Position uint64
	subject  string
	body     []byte
	// filter is the one that it was read by.
	filter Filter
}

// Received returns the message that a subscriber of the stream's subjects has got.
func Received(msg *nats.Msg) Message { return Message{subject: msg.Subject, body: msg.Data} }

// Events returns the events or the stand-in in the message, in order, as far as its filter selects them. It reports false if the
// message holds none at all. Anyone who may publish can put anything in the stream, so an event counts only on its own ledger's subjects.
func (m Message) Events() (held []events.Event, valid bool) { return m.EventsInto(nil) }

// EventsInto is like [Message.Events], and overwrites a slice, for a reader of many messages.
func (m Message) EventsInto(buffer []events.Event) (held []events.Event, valid bool) {
	held = buffer[:0]
	if !m.isPacked() {
		if e, valid := m.decode(m.body); valid {
			return append(held, e), true
		}
		return held, false
	}
	stored, _ := pack.Unpack(m.body) // a body that cannot be read holds no event
	for _, body := range stored {
		e, valid := m.decode(body)
		if !valid {
			return held[:0], false
		} else if m.filter.selects(e) {
			held = append(held, e)
		}
	}
	return held, len(stored) > 0
}

func (m Message) isPacked() bool { return strings.HasSuffix(m.subject, "."+string(packedType)) }

func (m Message) decode(body []byte) (events.Event, bool) {
	e, err := events.Decode(body)
	if e.Type == events.TypeWithheld {
		if _, wellFormed := e.Withheld(); !wellFormed {
			return e, false
		}
	}
	return e, err == nil && e.Seq > 0 && m.isUnder(e.Ledger)
}

func (m Message) isUnder(ledger string) bool {
	return ledger == subjectToken(ledger) && strings.HasPrefix(m.subject, "decklog."+ledger+".")
}
