// Package progress writes to standard error what an operation is doing: as a live table on a
// terminal, and otherwise as lines or log records.
package progress

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/decklog/decklog/cli/internal/view/console"
	"github.com/decklog/decklog/events"
)

const frameInterval = 100 * time.Millisecond

// Printer shows what an operation is doing: live on a terminal, and otherwise a
// line or a record at a time. It ignores write errors, so that a closed output does not stop an operation.
type Printer struct {
	mu    sync.Mutex
	w     io.Writer
	level slog.Level
	// records is nil in the console format.
	records  *slog.Logger
	inColour bool
	// terminal is nil unless there is to be a live view, and table is set while an operation is shown in it.
	terminal *terminal
	table    *stepTable
	heading  heading
	// asked is the last operation that the command has started, other than to settle another's.
	asked    string
	deferred []string
	starts   heldStarts
	held     heldErrors
	// output gathers the lines of a command. It is kept, as a command can print gigabytes.
	output bytes.Buffer
}

// New returns a Printer that writes to w, for a console and without colour.
func New(w io.Writer) *Printer {
	p := &Printer{w: w, starts: heldStarts{}}
	p.Configure(Options{Format: Console, Color: ColorNever})
	return p
}

// Configure sets what is shown, and how. It must come before any event.
func (p *Printer) Configure(opts Options) {
	p.mu.Lock()
	defer p.mu.Unlock()
	screen := terminalOf(p.w)
	p.level = opts.Level
	p.records = nil
	p.terminal = nil
	p.inColour = opts.InColour(p.w)
	if opts.Format != Console {
		p.records = opts.Logger(p.w)
	} else if opts.Level <= slog.LevelInfo {
		p.terminal = screen
	}
}

// Debug shows a detail, at that level only.
func (p *Printer) Debug(text string) { p.say(slog.LevelDebug, text) }

// Notice shows a message. One that starts with "warning: " has that level.
func (p *Printer) Notice(text string) { p.say(noticeLevel(text), text) }

// Output shows what a command has printed. A console gets the lines in one write.
func (p *Printer) Output(margin string, lines []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.records != nil {
		for _, line := range lines {
			p.log(slog.LevelInfo, margin+line)
		}
		return
	}
	margin = console.Sanitize(margin)
	p.output.Reset()
	for _, line := range lines {
		p.output.WriteString(margin)
		p.output.WriteString(console.Sanitize(line))
		p.output.WriteByte('\n')
	}
	if p.live() {
		p.draw(p.table.headings() + p.output.String())
	} else {
		_, _ = p.output.WriteTo(p.w)
	}
}

// Error shows why a command failed.
func (p *Printer) Error(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.printDeferred()
	p.log(slog.LevelError, text)
}

// Prompt prints what the user must read to answer a question, whatever the level and the format.
func (p *Printer) Prompt(text *console.Buffer) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.printDeferred()
	p.write(text.Fit(console.Width(p.w)))
}

func (p *Printer) say(level slog.Level, text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.log(level, text)
}

// Event shows an event. On a console, the error of a failed step waits for [Printer.BeforeResult].
func (p *Printer) Event(e events.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	payload, _ := e.Payload()
	if p.records != nil {
		logEvent(p.records, e, payload)
		return
	}
	if p.level <= slog.LevelDebug {
		p.log(slog.LevelDebug, debugLine(e))
	}
	p.printErrors(p.held.update(payload))
	if start, ok := payload.(events.OperationStarted); ok {
		p.begin(e, start)
	}
	if !p.live() || p.table.operation != e.Operation {
		p.printEvent(e, payload)
	} else if !p.table.apply(payload, e.Time) {
		p.printLine(progressLine(e, payload), payload)
	}
	if e.Type == events.TypeOperationFinished {
		p.end()
	}
}

// begin announces an operation, and starts its live view if there is to be one.
func (p *Printer) begin(e events.Event, start events.OperationStarted) {
	p.end()
	p.announce(e, start)
	if start.Kind != events.Settle {
		p.asked = e.Operation
	}
	if p.terminal != nil && p.terminal.inForeground() {
		p.table = newStepTable(e, start)
		p.animate(p.table)
	}
}

// printEvent shows an event in plain lines, in which a step comes up only once it changes something, waits or fails.
func (p *Printer) printEvent(e events.Event, payload events.Payload) {
	line := progressLine(e, payload)
	endsAsked := e.Type == events.TypeOperationFinished && e.Operation == p.asked // the result says how
	if endsAsked || p.starts.hold(payload, line) {
		return
	}
	p.printLine(p.starts.release(payload), events.StepStarted{})
	p.printLine(line, payload)
}

func (p *Printer) printLine(line string, payload events.Payload) {
	if line != "" && !isRoutine(payload) && eventLevel(payload) >= p.level {
		p.print(line, levelColours[eventLevel(payload)])
	}
}

// BeforeResult prints what was deferred, and the errors that a command's result will not say among the progress. It
// takes from the result what the progress has shown on out. So each stream says an error once, and so do both as one.
func (p *Printer) BeforeResult(out io.Writer, result *console.Buffer) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.printDeferred()
	said := ""
	if len(p.held) > 0 && p.Shares(out) {
		said = result.String()
		p.held.shorten(result)
	}
	p.printErrors(p.held.release(anyError, said))
}

// Shares reports whether out is the terminal, pipe or file that the progress goes to.
func (p *Printer) Shares(out io.Writer) bool { return os.SameFile(stat(out), stat(p.w)) }

// stat returns nil for a writer that is not an open file.
func stat(w io.Writer) os.FileInfo {
	file, ok := w.(*os.File)
	if !ok {
		return nil
	}
	info, _ := file.Stat()
	return info
}

func (p *Printer) printErrors(errs []heldError) {
	for _, e := range errs {
		p.log(slog.LevelError, "    "+e.step+": "+e.short)
	}
}

// Waiting shows at once what a step waits for. Without a terminal, only the less frequent events show that.
func (p *Printer) Waiting(step events.StepRef, what string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.table != nil {
		p.table.row(step.ID).waiting = what
	}
}

// Close ends the live view of an operation that has not ended, and prints the errors that no result has told.
func (p *Printer) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.end()
	p.printDeferred()
	p.printErrors(p.held.release(anyError, ""))
}

// live reports whether there is a table to draw. Once the process has been sent
// to the background, the operation goes on in plain lines.
func (p *Printer) live() bool {
	if p.table != nil && !p.terminal.inForeground() {
		p.table = nil
		p.terminal.keepDrawing()
	}
	return p.table != nil
}

func (p *Printer) log(level slog.Level, text string) {
	switch {
	case p.records != nil:
		p.records.Log(context.Background(), level, strings.TrimSpace(strings.TrimPrefix(text, warningPrefix)))
	case level < p.level && !isOutput(text):
	case level == slog.LevelInfo && isOutput(text):
		p.write(console.Sanitize(text) + "\n")
	case level == slog.LevelDebug:
		p.print("debug: "+text, levelColours[level])
	default:
		p.print(text, levelColours[level])
	}
}

func (p *Printer) print(text string, c console.Colour) {
	p.write(c.Paint(console.Wrap(console.Sanitize(text), console.Width(p.w)), p.inColour) + "\n")
}

// write prints whole lines, above the live view if there is one.
func (p *Printer) write(lines string) {
	if p.live() {
		p.draw(lines)
	} else {
		_, _ = io.WriteString(p.w, lines)
	}
}

func (p *Printer) draw(permanent string) {
	width, height := p.terminal.size()
	p.terminal.draw(permanent, p.table.frame(width, height, time.Now()), p.inColour)
}

func (p *Printer) animate(t *stepTable) {
	time.AfterFunc(frameInterval, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.table == t && p.live() {
			p.draw("")
			p.animate(t)
		}
	})
}

// end leaves the steps that changed something, or did not succeed, on the screen.
func (p *Printer) end() {
	if p.live() {
		width, _ := p.terminal.size()
		p.terminal.draw("", p.table.finalFrame(width, time.Now()), p.inColour)
		p.terminal.keepDrawing()
		p.table = nil
	}
}
