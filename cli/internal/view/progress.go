package view

import (
	"fmt"
	"io"
	"sync"

	"github.com/decklog/decklog/events"
)

// Progress prints what an operation is doing, a line at a time. It ignores
// write errors, since nobody listening is no reason to stop.
type Progress struct {
	mu sync.Mutex
	w  io.Writer
}

// NewProgress returns a Progress that writes to w.
func NewProgress(w io.Writer) *Progress { return &Progress{w: w} }

// Notice prints a message.
func (p *Progress) Notice(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	fmt.Fprintln(p.w, Plain(text))
}

// Event prints an event, unless it is bookkeeping or the result will repeat it.
func (p *Progress) Event(e events.Event) {
	indent := ""
	switch payload, _ := e.Payload(); payload := payload.(type) {
	case events.DefinitionRecorded, events.ObjectsAnnounced, events.ReleaseStatusChanged, events.RecoveryBlocked:
		return
	case events.SecretProjected:
		if !payload.Restored {
			return
		}
	case events.OperationFinished:
		p.Notice(fmt.Sprintf("%s: the operation %s (%s)", Label(e.Package, e.Override), outcomes[payload.Outcome], payload.Reason))
		return
	case events.StepStarted:
		if indent = "  "; payload.Kind == events.StepPurge {
			return
		}
	case events.StepFinished:
		if indent = "    "; payload.Outcome == events.Succeeded {
			return
		}
	case events.StepWaiting:
		indent = "    "
	}
	if indent == "" {
		indent = Label(e.Package, e.Override) + ": "
	}
	p.Notice(indent + Sentence(e))
}
