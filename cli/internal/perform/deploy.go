// Package perform is what the changing commands share between their flags and the Go API: it
// finds or loads the package, asks for consent, calls the runner, and prints the outcome.
package perform

import (
	"errors"
	"io"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/cli/internal/flagset"
	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/cli/internal/view/diffview"
	"github.com/decklog/decklog/cli/internal/view/phrase"
	"github.com/decklog/decklog/daemon/diff"
	"github.com/decklog/decklog/daemon/load"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

// Deploy loads the package or the bundle at path, and deploys it or shows a diff or a dry run of that.
func Deploy(a *app.App, f *flagset.Deploy, path string) error {
	req, err := f.Apply.Request()
	if err != nil {
		return err
	}
	req.Resume = f.Resume
	opts, err := f.LoadOptions(a.WarnLater)
	if err != nil {
		return err
	}
	opts.Shared = a.Zarf.Shared
	opts.Namespace = a.Namespace
	opts.Tool = a.Tool()
	opts.Prompt = a.VariablePrompt()
	opts.OnCreate = &load.OnCreate{Confirm: a.ConfirmCreate(), Notice: a.Progress.Notice, Access: a.Access}

	pkg, err := load.Package(a.Context(), path, opts)
	switch {
	case errors.Is(err, load.ErrBundle):
		return deployBundle(a, f, req, path, opts)
	case errors.Is(err, load.ErrActionFailed):
		return err
	case err != nil:
		return operation.Refuse(err)
	}
	defer pkg.Close()
	if a.Flags.Changed("packages") {
		return app.Usagef("--packages is for a bundle, and this is one package")
	}
	return Apply(a, &f.Apply, req, pkg)
}

// Apply deploys a loaded package, or shows a diff or a dry run of that.
func Apply(a *app.App, f *flagset.Apply, req operation.Request, pkg *spec.Package) error {
	ctx, runner, err := a.RunnerFor(!f.Diff.On && !f.DryRun.On)
	if err != nil {
		return err
	}
	req.Site, err = runner.ReachFor(ctx, a.Access, pkg)
	if err != nil {
		return err
	}
	req.Key = events.Key{Cluster: req.Site.ID, StateNamespace: a.StateNamespace, Package: pkg.Name, Override: pkg.Override}
	pkg.TakeOwnership, pkg.ResetValues = f.TakeOwnership, f.ResetValues

	if f.Diff.On {
		found, err := runner.Diff(a.Context(), req, pkg, f.Diff.Options(f.Prune))
		if err != nil {
			return err
		}
		return ShowDiff(a, f.Diff, found)
	}
	rendered := collectNotes(&req, pkg, f.HideNotes)
	if f.DryRun.On {
		changes, err := runner.Preview(a.Context(), req, pkg, f.Prune)
		if err != nil {
			return err
		}
		return app.Show(a, view.NewDryRun(changes, f.DryRun.PrintsManifests(), rendered.inOrder()), view.PrintDryRun)
	}
	a.Progress.Heading(phrase.Key(req.Key), events.Deploy, req.Site.Target)
	runner.Opened = a.EnsureDaemon
	req.Confirm = a.Confirm(events.Prune, req)
	results, err := runner.Deploy(ctx, req, pkg, f.Prune)
	return showOutcome(a, err, rendered.inOrder(), results...)
}

// ShowDiff prints a diff. Under --exit-code it fails if the diff has changes.
func ShowDiff(a *app.App, f flagset.Diff, found diff.Package) error {
	err := app.Show(a, view.NewDiff(found), diffPrinter(a))
	if err == nil && f.ExitCode && found.Changed() {
		return app.ErrReported
	}
	return err
}

func diffPrinter(a *app.App) func(io.Writer, view.Diff) error {
	if a.Output == flagset.Markdown {
		return diffview.PrintMarkdown
	}
	return func(w io.Writer, d view.Diff) error { return diffview.Print(w, d, a.InColour()) }
}
