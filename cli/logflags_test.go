package cli

import (
	"io"
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/cli/internal/tree"
	"github.com/decklog/decklog/cli/internal/view/progress"
)

// logOptions reads a command line, which may start with variables.
func logOptions(t *testing.T, line string) (progress.Options, error) {
	for _, name := range []string{"NO_COLOR", "HELM_DEBUG", "HELM_COLOR", "ZARF_LOG_LEVEL", "ZARF_LOG_FORMAT", "ZARF_NO_COLOR"} {
		t.Setenv(name, "")
	}
	words := strings.Fields(line)
	for ; strings.Contains(words[0], "="); words = words[1:] {
		name, value, _ := strings.Cut(words[0], "=")
		t.Setenv(name, value)
	}
	a := app.New("", io.Discard, io.Discard)
	cmd, args, err := tree.New(a).Find(words)
	require.NoError(t, err)
	if err := cmd.ParseFlags(args); err != nil {
		return progress.Options{}, err
	}
	err = a.Prepare(cmd, []string{"shop.tar"})
	return a.Log, err
}

func TestLogFlags(t *testing.T) {
	usual := progress.Options{Level: slog.LevelInfo, Format: progress.Console, Color: progress.ColorAuto}
	debug, warn, json, never, always := usual, usual, usual, usual, usual
	debug.Level, warn.Level, json.Format, never.Color, always.Color = slog.LevelDebug, slog.LevelWarn, progress.JSONLog, progress.ColorNever, progress.ColorAlways
	for line, want := range map[string]progress.Options{
		"deploy":                                  usual,
		"deploy --no-progress":                    usual,
		"deploy -l debug":                         debug,
		"-l WARN deploy":                          warn,
		"remove -l trace":                         debug,
		"status --log-level warn":                 warn,
		"deploy --log-format json":                json,
		"remove --no-color":                       never,
		"ZARF_LOG_LEVEL=warn deploy":              warn,
		"ZARF_LOG_LEVEL=warn deploy -l info":      usual,
		"ZARF_LOG_FORMAT=json remove":             json,
		"ZARF_NO_COLOR=true deploy":               never,
		"ZARF_LOG_LEVEL=warn install":             usual,
		"install --debug":                         debug,
		"HELM_DEBUG=1 install":                    debug,
		"HELM_DEBUG=1 install --debug=false":      usual,
		"HELM_DEBUG=maybe install":                usual,
		"HELM_DEBUG=1 deploy":                     usual,
		"install --color never":                   never,
		"install --colour always":                 always,
		"HELM_COLOR=always install":               always,
		"HELM_COLOR=always install --colour auto": usual,
		"HELM_COLOR=purple install":               usual,
		"NO_COLOR=1 HELM_COLOR=always install":    never,
		"NO_COLOR=1 install --color always":       always,
	} {
		got, err := logOptions(t, line)
		require.NoError(t, err, line)
		assert.Equal(t, want, got, line)
	}
}

func TestLogFlagsRefuseUnknownWords(t *testing.T) {
	for line, want := range map[string]string{
		"deploy -l loud":             "use one of: trace, debug, info, warn, error",
		"deploy --log-format legacy": "use one of: console, json, dev, none",
		"install --colour purple":    "use one of: never, auto, always",
		"ZARF_LOG_LEVEL=loud deploy": `ZARF_LOG_LEVEL is "loud"`,
	} {
		_, err := logOptions(t, line)
		assert.ErrorContains(t, err, want, line)
	}
}
