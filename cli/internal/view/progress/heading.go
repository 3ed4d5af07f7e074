package progress

import (
	"log/slog"

	"github.com/decklog/decklog/cli/internal/view/console"
	"github.com/decklog/decklog/cli/internal/view/phrase"
	"github.com/decklog/decklog/events"
)

// heading is what the lines on a console are about for now.
type heading struct {
	subject, server string
	// awaited is the operation that the heading has announced, until that starts.
	awaited events.OperationKind
}

// Heading says what a command is about to do to a package, or to several, and in which cluster. It does
// nothing if the last heading had the same subject and cluster. What was deferred follows it.
func (p *Printer) Heading(subject string, work events.OperationKind, at events.Target) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.heading.subject != subject || p.heading.server != at.Server {
		p.printHeading(subject, work, at)
	}
}

func (p *Printer) printHeading(subject string, work events.OperationKind, at events.Target) {
	p.heading = heading{subject, at.Server, work}
	if text := phrase.Heading(subject, work, at); p.records != nil {
		p.log(slog.LevelInfo, text)
	} else if p.level <= slog.LevelInfo {
		p.print(text, console.Bold)
	}
	p.printDeferred()
}

// announce names an operation that the heading has not named, such as a prune or a bundle's next package.
func (p *Printer) announce(e events.Event, start events.OperationStarted) {
	switch subject := phrase.Key(e.Key); {
	case subject != p.heading.subject:
		p.printHeading(subject, start.Kind, start.Target)
	case start.Kind != p.heading.awaited:
		p.log(slog.LevelInfo, subject+": "+phrase.Operation(start))
	}
	p.heading.awaited = ""
}

// Defer is like [Printer.Notice], but lets the heading come first. Without a heading, the
// message comes before a prompt, an error or the result.
func (p *Printer) Defer(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.deferred = append(p.deferred, text)
	if p.heading.subject != "" {
		p.printDeferred()
	}
}

func (p *Printer) printDeferred() {
	for _, text := range p.deferred {
		p.log(noticeLevel(text), text)
	}
	p.deferred = nil
}
