package perform

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/spf13/pflag"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/cli/internal/flagset"
	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/daemon/bundle"
	"github.com/decklog/decklog/daemon/load"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

// deployBundle deploys the packages of a bundle, or shows a diff or a dry run of that. All are verified before the first is changed.
func deployBundle(a *app.App, f *flagset.Deploy, req operation.Request, path string, opts load.Options) (err error) {
	if err := refuseForBundle(a.Flags, "components", "namespace", "values", "set-values", "flavor", "create-set", "plan", "save"); err != nil {
		return err
	}
	if opts.Variables, err = f.BundleVariables(); err != nil {
		return err
	}
	b, err := load.OpenBundle(a.Context(), path, f.Members, opts)
	if err != nil {
		return operation.Refuse(err)
	}
	defer b.Close()
	if b.Config != "" {
		a.Progress.Defer("taking variables from " + b.Config)
	}
	if err := b.Check(a.Context()); err != nil {
		return operation.Refuse(err)
	}
	ctx, run, err := newBundleRun(a, b, req, !f.Apply.Diff.On && !f.Apply.DryRun.On)
	if err != nil {
		return err
	}

	apply, rendered := &f.Apply, map[*load.Member]*notes{}
	how := bundle.DeployOptions{Resume: f.Resume, Prune: apply.Prune, Prepare: func(m *load.Member, pkg *spec.Package, req *operation.Request) {
		pkg.TakeOwnership, pkg.ResetValues = apply.TakeOwnership, apply.ResetValues
		if !apply.Diff.On && !apply.DryRun.On {
			req.Confirm = a.Confirm(events.Prune, *req)
			rendered[m] = collectNotes(req, pkg, apply.HideNotes)
		}
	}}
	var results []bundle.Result
	switch {
	case apply.Diff.On:
		results, err = run.Diff(ctx, how, apply.Diff.PathsOnly)
	case apply.DryRun.On:
		results, err = run.Preview(ctx, how)
	default:
		a.Progress.Heading("bundle "+b.String(), events.Deploy, run.Request.Site.Target)
		results, err = run.Deploy(ctx, how)
	}
	err = showBundle(a, b, results, err, rendered, apply.DryRun.PrintsManifests())
	differs := func(r bundle.Result) bool { return r.Diff != nil && r.Diff.Changed() }
	if err == nil && apply.Diff.ExitCode && slices.ContainsFunc(results, differs) {
		return app.ErrReported
	}
	return err
}

// RemoveBundle removes the named packages of the bundle at path, or else all.
func RemoveBundle(a *app.App, f *flagset.Operation, path string, packages []string, opts load.Options) error {
	if err := refuseForBundle(a.Flags, "components", "namespace", "skip"); err != nil {
		return err
	}
	req, err := f.Request()
	if err != nil {
		return err
	}
	if err := a.RequireConsent("remove the bundle"); err != nil {
		return err
	}
	// Only names are taken from the bundle, and no content, so its signature does not matter.
	opts.Signature.Verify = "never"
	b, err := load.OpenBundle(a.Context(), path, packages, opts)
	if err != nil {
		return app.Usagef("%w\nTo remove one package, give its name", err)
	}
	defer b.Close()
	ctx, run, err := newBundleRun(a, b, req, true)
	if err != nil {
		return err
	}
	a.Progress.Heading("bundle "+b.String(), events.Remove, run.Request.Site.Target)
	results, err := run.Remove(ctx, func(req *operation.Request) { req.Confirm = a.Confirm(events.Remove, *req) })
	return showBundle(a, b, results, err, nil, false)
}

// newBundleRun reaches the cluster. It also returns the context for the run's calls.
func newBundleRun(a *app.App, b *load.Bundle, req operation.Request, appends bool) (context.Context, bundle.Run, error) {
	ctx, runner, err := a.RunnerFor(appends)
	if err != nil {
		return nil, bundle.Run{}, err
	}
	runner.Opened = a.EnsureDaemon
	req.Key.StateNamespace = a.StateNamespace
	req.Site, err = runner.Reach(ctx, a.Access)
	return ctx, bundle.Run{Runner: runner, Bundle: b, Request: req, OverrideTimeouts: a.Flags.Changed("timeout")}, err
}

// showBundle prints what became of each member, and returns an error unless all succeeded.
func showBundle(a *app.App, b *load.Bundle, results []bundle.Result, err error, rendered map[*load.Member]*notes, manifests bool) error {
	if err = HandOver(a, err); err != nil && results == nil {
		return err
	}
	answer := view.Bundle{Bundle: b.Bundle, Succeeded: !slices.ContainsFunc(results, bundle.Result.Failed)}
	for _, result := range results {
		member := view.Member{Name: result.Member.Name, Override: result.Member.Namespace, Skipped: result.Skipped}
		if result.Diff != nil {
			member.Diff = new(view.NewDiff(*result.Diff))
		}
		if result.Preview != nil {
			member.DryRun = view.NewDryRun(result.Preview, manifests, nil)
		}
		if len(result.Operations) > 0 {
			var texts []view.Notes
			if n := rendered[result.Member]; n != nil {
				texts = n.inOrder()
			}
			member.Outcome = new(newOutcome(a, texts, result.Operations))
		} else if result.Err != nil {
			member.Error = err.Error()
		}
		answer.Packages = append(answer.Packages, member)
	}
	if err == nil && !answer.Succeeded {
		err = app.ErrReported
	}
	printErr := app.Show(a, answer, func(w io.Writer, b view.Bundle) error { return view.PrintBundle(w, b, diffPrinter(a)) })
	return cmp.Or(err, printErr)
}

// refuseForBundle returns an error if any of the named flags is given.
func refuseForBundle(flags *pflag.FlagSet, names ...string) error {
	var err error
	// Unlike Changed, this leaves out what a zarf-config file has set.
	flags.Visit(func(flag *pflag.Flag) {
		if slices.Contains(names, flag.Name) {
			err = app.Usagef("--%s is for one package, and this is a bundle", flag.Name)
		}
	})
	if flags.Changed("packages") && flags.Lookup("packages").Value.String() == "[]" {
		return app.Usagef("--packages is empty; leave it out to take all of the bundle")
	}
	return err
}
