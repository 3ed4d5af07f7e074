package progress_test

import (
	"encoding/json"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/cli/internal/view/console"
	"github.com/decklog/decklog/cli/internal/view/progress"
	"github.com/decklog/decklog/events"
)

func failedTry(step, message string) events.StepFinished {
	return events.StepFinished{StepRef: events.StepRef{ID: step}, Outcome: events.Failed, Reason: events.ReasonActionFailed, Message: message}
}

func failedOperation(message string) events.OperationFinished {
	return events.OperationFinished{Outcome: events.Failed, Reason: events.ReasonActionFailed, Message: message}
}

func TestEachErrorIsSaidOnce(t *testing.T) {
	a := events.StepRef{ID: "a"}
	trouble := events.Trouble{Pod: "web", Reason: "ErrImagePull", Message: "boom"}
	for name, tt := range map[string]struct {
		payloads []events.Payload
		result   string
	}{
		"in the result":        {[]events.Payload{failedTry("a", "boom"), failedOperation("a: boom")}, "a: boom"},
		"with no text result":  {[]events.Payload{failedTry("a", "boom"), failedOperation("a: boom")}, ""},
		"left open":            {[]events.Payload{failedTry("a", "boom")}, ""},
		"the same in each try": {[]events.Payload{failedTry("a", "boom"), failedTry("a", "boom"), failedOperation("a: boom")}, "a: boom"},
		"of an earlier try":    {[]events.Payload{failedTry("a", "boom"), failedTry("a", "other"), failedOperation("a: other")}, "a: other"},
		"before a success":     {[]events.Payload{failedTry("a", "boom"), events.StepFinished{StepRef: a, Outcome: events.Succeeded}}, "Ready"},
		"of another step":      {[]events.Payload{failedTry("a", "other"), failedTry("b", "boom"), failedOperation("a: other")}, "a: other"},
		"of a recovery":        {[]events.Payload{failedTry("a", "boom"), failedOperation("a: boom"), events.OperationStarted{}}, "Ready"},
		"a fatal trouble": {[]events.Payload{
			events.TroubleFound{StepRef: a, Trouble: trouble, Fatal: true}, failedTry("a", trouble.String()), failedOperation(trouble.String()),
		}, trouble.String()},
		"a trouble that may pass": {[]events.Payload{events.TroubleFound{StepRef: a, Trouble: trouble}}, "Ready"},
	} {
		both, _ := run(t, true, tt.result, tt.payloads...)
		assert.Equal(t, 1, strings.Count(both, "boom"), "%s:\n%s", name, both)
		stderr, stdout := run(t, false, tt.result, tt.payloads...)
		assert.Equal(t, 1, strings.Count(stderr, "boom"), "%s:\n%s", name, stderr)
		assert.Equal(t, tt.result, stdout, name)
	}
}

// run shows some events and then a result, in one file or in two.
func run(t *testing.T, oneFile bool, result string, payloads ...events.Payload) (stderr, stdout string) {
	file, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
	require.NoError(t, err)
	defer file.Close()
	var apart strings.Builder
	var out io.Writer = &apart
	if oneFile {
		out = file
	}
	printer := progress.New(file)
	for _, payload := range payloads {
		printer.Event(sealed(t, payload))
	}
	var text console.Buffer
	_, err = io.WriteString(&text, result)
	require.NoError(t, err)
	printer.BeforeResult(out, &text)
	require.NoError(t, text.PrintTo(out))
	printer.Close()
	printed, err := os.ReadFile(file.Name())
	require.NoError(t, err)
	return string(printed), apart.String()
}

func TestOutputIsQuotedOnlyWhereItWasNotShown(t *testing.T) {
	try := failedTry("a", "migrate: exit status 1: no table")
	try.Output = "connecting\nno table\n"
	both, _ := run(t, true, try.Message, try)
	assert.Equal(t, "    a failed (ActionFailed)\nmigrate: exit status 1", both)
	stderr, stdout := run(t, false, try.Message, try)
	assert.Equal(t, "    a failed (ActionFailed)\n    a: migrate: exit status 1\n", stderr)
	assert.Equal(t, try.Message, stdout)
}

// logged returns what some progress of each level looks like.
func logged(t *testing.T, opts progress.Options) string {
	var out strings.Builder
	printer := progress.New(&out)
	printer.Configure(opts)
	printer.Debug("GET /api")
	printer.Event(sealed(t, events.SecretProjected{}))
	printer.Notice("waiting")
	printer.Notice("    | output")
	printer.Notice("warning: old")
	printer.Error("broken")
	return out.String()
}

func TestLevels(t *testing.T) {
	for level, want := range map[slog.Level]string{
		slog.LevelDebug: "debug: GET /api\ndebug: event 1 SecretProjected: brought the package secret up to date\nwaiting\n    | output\nwarning: old\nbroken\n",
		slog.LevelInfo:  "waiting\n    | output\nwarning: old\nbroken\n",
		slog.LevelWarn:  "    | output\nwarning: old\nbroken\n",
		slog.LevelError: "    | output\nbroken\n",
	} {
		assert.Equal(t, want, logged(t, progress.Options{Level: level, Format: progress.Console, Color: progress.ColorAuto}), level)
	}
}

func TestFormats(t *testing.T) {
	var records []string
	for line := range strings.Lines(logged(t, progress.Options{Level: slog.LevelDebug, Format: progress.JSONLog, Color: progress.ColorAlways})) {
		var record struct{ Level, Msg, Type string }
		require.NoError(t, json.Unmarshal([]byte(line), &record))
		records = append(records, strings.TrimSpace(record.Level+" "+record.Msg+" "+record.Type))
	}
	assert.Equal(t, []string{
		"DEBUG GET /api", "DEBUG brought the package secret up to date SecretProjected", "INFO waiting", "INFO | output", "WARN old", "ERROR broken",
	}, records)
	assert.Regexp(t, `^time=\S+ level=ERROR msg=broken\n$`, logged(t, progress.Options{Level: slog.LevelError, Format: progress.Dev}))
	assert.Empty(t, logged(t, progress.Options{Format: progress.NoLog}))
}

func TestColourAlwaysNeedsNoTerminal(t *testing.T) {
	assert.Contains(t, logged(t, progress.Options{Format: progress.Console, Color: progress.ColorAlways}), "\x1b[33mwarning: old\x1b[0m\n\x1b[31mbroken\x1b[0m\n")
}

func TestAPromptIsShownWhateverTheLog(t *testing.T) {
	var out strings.Builder
	printer := progress.New(&out)
	printer.Configure(progress.Options{Level: slog.LevelError, Format: progress.NoLog})
	printer.Prompt(console.Prose("decklog will run:"))
	assert.Equal(t, "decklog will run:\n", out.String())
}

func sealed(t *testing.T, payload events.Payload) events.Event {
	e, err := events.New(events.Key{Cluster: "c", StateNamespace: "zarf", Package: "shop"}, "op", events.Actor{User: "u", Host: "h"}, payload)
	require.NoError(t, err)
	e, err = e.Seal("ledger", events.Head{}, time.Date(2026, 3, 10, 12, 0, 0, 0, time.UTC))
	require.NoError(t, err)
	return e
}
