package progress

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"strings"

	"github.com/decklog/decklog/cli/internal/view/console"
	"github.com/decklog/decklog/cli/internal/view/phrase"
	"github.com/decklog/decklog/events"
)

// Format is the form of what goes to standard error.
type Format string

// The formats, by Zarf's names.
const (
	// Console is for people: the live view, or plain lines.
	Console Format = "console"
	// JSONLog and Dev have a record on each line, as JSON and as key=value.
	JSONLog Format = "json"
	Dev     Format = "dev"
	// NoLog leaves only prompts.
	NoLog Format = "none"
)

// ColorMode says when progress is in colour.
type ColorMode string

// The modes, by Helm's names.
const (
	// ColorAuto means on a terminal.
	ColorAuto   ColorMode = "auto"
	ColorAlways ColorMode = "always"
	ColorNever  ColorMode = "never"
)

// Options say how much progress is shown, and how.
type Options struct {
	Level  slog.Level
	Format Format
	Color  ColorMode
}

// InColour reports whether what goes to w is to be in colour.
func (o Options) InColour(w io.Writer) bool {
	return o.Color == ColorAlways || o.Color == ColorAuto && terminalOf(w) != nil
}

// Logger returns a logger of records in the format, or as key=value if that is [Console].
func (o Options) Logger(w io.Writer) *slog.Logger {
	opts := &slog.HandlerOptions{Level: o.Level}
	switch o.Format {
	case JSONLog:
		return slog.New(slog.NewJSONHandler(w, opts))
	case NoLog:
		return slog.New(slog.DiscardHandler)
	case Console, Dev:
	}
	return slog.New(slog.NewTextHandler(w, opts))
}

// warningPrefix starts the notices that are warnings.
const warningPrefix = "warning: "

// isOutput reports whether a notice is what a command or a container printed, which
// is indented by four. As in Zarf, a console shows that at every level.
func isOutput(text string) bool { return strings.HasPrefix(text, "    ") }

func noticeLevel(text string) slog.Level {
	if strings.HasPrefix(text, warningPrefix) {
		return slog.LevelWarn
	}
	return slog.LevelInfo
}

func eventLevel(payload events.Payload) slog.Level {
	switch p := payload.(type) {
	case events.OperationFinished:
		if p.Outcome == events.Failed {
			return slog.LevelError
		}
	case events.StepFinished:
		if p.Outcome == events.Failed || p.Outcome == events.Undetermined {
			return slog.LevelWarn
		}
	case events.TroubleFound, events.RetriesExpired, events.OperationSuperseded:
		return slog.LevelWarn
	}
	return slog.LevelInfo
}

var levelColours = map[slog.Level]console.Colour{slog.LevelDebug: console.Faint, slog.LevelInfo: 0, slog.LevelWarn: console.Yellow, slog.LevelError: console.Red}

// logEvent writes an event as a record. Bookkeeping has the level debug.
func logEvent(log *slog.Logger, e events.Event, payload events.Payload) {
	level, text := eventLevel(payload), progressLine(e, payload)
	if text == "" {
		level, text = slog.LevelDebug, phrase.Event(e)
	} else if e.Type == events.TypeStepFinished {
		text = phrase.Event(e) // with its error
	}
	log.LogAttrs(context.Background(), level, strings.TrimSpace(text),
		slog.Uint64("seq", e.Seq), slog.String("type", string(e.Type)), slog.String("package", e.Slug()), slog.String("operation", e.Operation))
}

func debugLine(e events.Event) string {
	return fmt.Sprintf("event %d %s: %s", e.Seq, e.Type, phrase.Event(e))
}
