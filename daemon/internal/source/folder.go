package source

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/decklog/decklog/daemon/internal/source/compose"
	"github.com/decklog/decklog/daemon/internal/source/content"
	"github.com/decklog/decklog/daemon/internal/source/diag"
	"github.com/decklog/decklog/daemon/internal/source/fetch"
	"github.com/decklog/decklog/daemon/internal/source/inputs"
	"github.com/decklog/decklog/daemon/internal/source/localfile"
	"github.com/decklog/decklog/daemon/internal/source/oncreate"
	"github.com/decklog/decklog/daemon/internal/source/settings"
	"github.com/decklog/decklog/daemon/internal/source/usage"
	"github.com/decklog/decklog/daemon/internal/source/zarfyaml"
	"github.com/decklog/decklog/daemon/spec"
)

// loadFolder builds and reads the source whose definition is in file.
func loadFolder(ctx context.Context, w *workspace, file string, opts Options) (*spec.Package, error) {
	store := content.Store{Dir: filepath.Dir(file), Temp: w.temp}
	warnOfZarfConfig(store.Dir, &w.warnings)

	tokens := inputs.Assign(opts.CreateSet, opts.Shared.CreateSet)
	skeletons := &compose.Skeletons{
		PlainHTTP: opts.PlainHTTP, InsecureSkipTLSVerify: opts.InsecureSkipTLSVerify, SkipVersionCheck: opts.SkipVersionCheck,
		CacheDir: opts.CacheDir, Concurrency: opts.OCIConcurrency, Temp: w.temp,
	}
	defer skeletons.Close()
	src, err := compose.Build(ctx, file, compose.Options{Architecture: opts.Architecture, Flavor: opts.Flavor, Tokens: tokens.All, Skeletons: skeletons}, &w.warnings)
	if err != nil {
		return nil, err
	}
	d, err := newDraft(src.Definition, Member{}, opts, &w.warnings)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(zarfyaml.CheckNoPlugins(d.selected), d.checkSelection()); err != nil {
		return nil, err
	}
	if !opts.Parallel {
		zarfyaml.WarnOfOrder(d.selected, &w.warnings)
	}
	d.pkg.Provenance = fetch.CommitOf(ctx, store.Dir, filepath.Base(file)) // before an onCreate action has written to the folder
	if err := d.setVariables(); err != nil {
		return nil, err
	}
	if store.SkeletonDir, err = skeletons.Pull(ctx, d.selected); err != nil {
		return nil, err
	}

	plan, err := oncreate.NewPlan(d.selected, src.Tokens.Fill, &w.warnings)
	if err != nil {
		return nil, err
	}
	actions, err := oncreate.Start(plan, opts.OnCreate, store, tokens.All)
	if err != nil {
		return nil, err
	}
	defer actions.Close()
	w.ranActions = !plan.IsEmpty()
	store.Volatile = !plan.IsEmpty()
	if err := d.readContent(ctx, store, actions); err != nil {
		return nil, err
	}

	tokensErr := usage.CheckTokenNames(tokens, src.TokenNames, &w.warnings)
	variablesErr := d.usage().CheckVariableNames(d.variables, src.TokenNames, &w.warnings)
	if err := errors.Join(tokensErr, variablesErr, d.checkUsage()); err != nil {
		return nil, err
	}
	return d.finish(src.Tokens.Secrets())
}

// warnOfZarfConfig warns of a file beside a source that its author may expect to count.
func warnOfZarfConfig(dir string, warnings *diag.Warnings) {
	if localfile.Same(dir, ".") || os.Getenv("ZARF_CONFIG") != "" {
		return
	}
	for _, file := range settings.In(dir, "zarf") {
		warnings.Addf(diag.Position{File: file}, "as in Zarf, this file counts only in the working directory; go there, or name it in ZARF_CONFIG")
	}
}
