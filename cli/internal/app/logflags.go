package app

import (
	"log/slog"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/decklog/decklog/cli/internal/compat"
	"github.com/decklog/decklog/cli/internal/flagvalue"
	"github.com/decklog/decklog/cli/internal/view/progress"
)

// logFlags are Helm's and Zarf's flags for what goes to standard error.
type logFlags struct {
	level   flagvalue.Choice
	format  flagvalue.Choice
	color   flagvalue.Choice
	debug   bool
	noColor bool
}

var logLevels = map[string]slog.Level{
	"trace": slog.LevelDebug, "debug": slog.LevelDebug, "info": slog.LevelInfo, "warn": slog.LevelWarn, "error": slog.LevelError,
}

// addTo gives every command the flags, once all commands are there.
func (f *logFlags) addTo(root *cobra.Command) {
	f.level = flagvalue.Choice{Value: "info", Words: []string{"trace", "debug", "info", "warn", "error"}}
	f.format = flagvalue.Choice{Value: string(progress.Console), Words: []string{string(progress.Console), string(progress.JSONLog), string(progress.Dev), string(progress.NoLog)}}
	f.color = flagvalue.Choice{Value: string(progress.ColorAuto), Words: []string{string(progress.ColorNever), string(progress.ColorAuto), string(progress.ColorAlways)}}

	flags := root.PersistentFlags()
	flags.Var(&f.level, "log-level", "the lowest `level` of progress to show: debug, info, warn or error")
	flags.Var(&f.format, "log-format", "the `format` of progress and errors: console, json, dev or none")
	flags.BoolVar(&f.debug, "debug", false, "show every detail, including each event and each API request; the same as --log-level=debug")
	flags.Var(&f.color, "color", "`when` to use colour: auto (on a terminal), always or never; also spelt --colour")
	flags.AddFlag(flagvalue.Alias(flags.Lookup("color"), "colour"))
	flags.BoolVar(&f.noColor, "no-color", false, "the same as --color=never")

	flags.Bool("no-progress", false, "has no effect, as in Zarf")
	flags.Lookup("no-progress").Hidden = true

	// In Helm, -l is --labels.
	for _, cmd := range root.Commands() {
		if compat.StandsInForZarf(cmd) {
			short := *flags.Lookup("log-level")
			short.Shorthand = "l"
			cmd.Flags().AddFlag(&short)
		}
	}
}

// resolve returns what the flags ask for. They win over NO_COLOR.
func (f *logFlags) resolve(flags *pflag.FlagSet) progress.Options {
	colorGiven := flags.Changed("color") || flags.Changed("colour")

	opts := progress.Options{Level: logLevels[f.level.Value], Format: progress.Format(f.format.Value), Color: progress.ColorMode(f.color.Value)}
	if f.debug {
		opts.Level = slog.LevelDebug
	}
	if f.noColor || !colorGiven && os.Getenv("NO_COLOR") != "" {
		opts.Color = progress.ColorNever
	}
	return opts
}

// startLog applies the flags to the progress, and to the requests to the cluster.
func (a *App) startLog() {
	a.Log = a.logFlags.resolve(a.Flags)
	a.Progress.Configure(a.Log)
	if a.Log.Level <= slog.LevelDebug {
		a.Access.Trace = a.Progress.Debug
	}
}
