package view

import (
	"fmt"
	"io"

	"github.com/decklog/decklog/events"
)

// History prints events as they come, as "table", "json" or "jsonl".
type History struct {
	w       io.Writer
	format  string
	printed int
	// key and operation are those of the last heading.
	key       events.Key
	operation string
}

// NewHistory returns a History that has printed nothing.
func NewHistory(w io.Writer, format string) *History { return &History{w: w, format: format} }

// Print prints one event. As JSON, it is exactly what the ledger stores.
func (h *History) Print(e events.Event) error {
	var err error
	switch h.printed++; {
	case h.format == "jsonl":
		_, err = fmt.Fprintf(h.w, "%s\n", e.Bytes())
	case h.format == "json" && h.printed == 1:
		_, err = fmt.Fprintf(h.w, "[\n%s", e.Bytes())
	case h.format == "json":
		_, err = fmt.Fprintf(h.w, ",\n%s", e.Bytes())
	default:
		err = h.printSentence(e)
	}
	return err
}

func (h *History) printSentence(e events.Event) error {
	var out page
	// The projection that ends an operation reads best as part of it.
	follows := e.Key == h.key && (e.Operation == h.operation || e.Type == events.TypeSecretProjected)
	if !follows {
		if h.key, h.operation = e.Key, e.Operation; h.printed > 1 {
			out.linef("")
		}
		if e.Operation == "" {
			out.linef("%s, by %s", label(e.Package, e.Override), e.Actor)
		} else {
			out.linef("%s, operation %s", label(e.Package, e.Override), e.Operation)
		}
	}
	out.linef("%6d  %s  %s", e.Seq, clock(e.Time), sentence(e))
	return out.printTo(h.w)
}

// Close ends the output.
func (h *History) Close() error {
	var end string
	switch {
	case h.format == "json" && h.printed == 0:
		end = "[]\n"
	case h.format == "json":
		end = "\n]\n"
	case h.format == "table" && h.printed == 0:
		end = "No events.\n"
	}
	_, err := io.WriteString(h.w, end)
	return err
}
