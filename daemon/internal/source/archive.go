package source

import (
	"cmp"
	"context"
	"errors"

	"github.com/decklog/decklog/daemon/internal/source/built"
	"github.com/decklog/decklog/daemon/internal/source/content"
	"github.com/decklog/decklog/daemon/internal/source/diag"
	"github.com/decklog/decklog/daemon/internal/source/oncreate"
	"github.com/decklog/decklog/daemon/internal/source/zarfyaml"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

// loadArchive reads a built package from a file or a URL.
func loadArchive(ctx context.Context, w *workspace, path string, opts Options) (*spec.Package, error) {
	opened, err := built.Open(ctx, path, opts.forBuilt(), w.temp)
	if err != nil {
		return nil, err
	}
	w.closeArchive = opened.Close
	if opts.Flavor != "" || len(opts.CreateSet)+len(opts.Shared.CreateSet) > 0 {
		w.warnings.Addf(diag.Position{File: opened.Name}, "--flavor and --create-set have no effect on a built package; give them to the build")
	}
	return loadOpened(ctx, w, opened, Member{}, opts)
}

// loadOpened checks a package's signature before it reads anything else. Its files stay unpacked until it is closed.
func loadOpened(ctx context.Context, w *workspace, opened *built.Package, m Member, opts Options) (*spec.Package, error) {
	signer, err := opened.Verify(opts.Signature, &w.warnings)
	if err != nil {
		return nil, err
	}
	pkg, err := readOpened(ctx, w, opened, m, opts, cmp.Or(signer, m.Signer))
	if err != nil {
		return nil, opened.NameInError(err)
	}
	for i, warning := range w.warnings {
		w.warnings[i] = opened.NameInText(warning)
	}
	for i := range pkg.Components {
		opened.NameInDeployErrors(&pkg.Components[i])
	}
	return pkg, nil
}

func readOpened(ctx context.Context, w *workspace, opened *built.Package, m Member, opts Options, signer string) (*spec.Package, error) {
	d, err := draftOpened(ctx, w, opened, m, opts)
	if err != nil {
		return nil, err
	}
	if err := d.checkSelection(); err != nil {
		return nil, err
	}
	if opts.Parallel {
		zarfyaml.WarnOfLostNeeds(d.selected, &w.warnings)
	} else {
		zarfyaml.WarnOfOrder(d.selected, &w.warnings)
	}
	if err := opened.Unpack(ctx, d.selected); err != nil {
		return nil, err
	}
	d.pkg.Provenance = events.Provenance{Digest: "sha256:" + d.def.Metadata.AggregateChecksum, Signer: signer}
	d.pkg.Built = opened.Describe(d.def, spec.PushOptions{
		PlainHTTP: opts.PlainHTTP, InsecureSkipTLSVerify: opts.InsecureSkipTLSVerify, Concurrency: opts.OCIConcurrency,
	})
	if err := d.setVariables(); err != nil {
		return nil, err
	}
	if err := d.readContent(ctx, content.Store{Dir: opened.Dir(), Built: true, Temp: w.temp}, oncreate.Runner{}); err != nil {
		return nil, err
	}
	for i, c := range d.def.Components {
		if out := &d.pkg.Components[i]; out.Selected {
			if err := opened.AddArtifacts(c, out); err != nil {
				return nil, err
			}
		}
	}

	var variablesErr error
	if m.Name == "" { // a bundle checks its variables against all its packages
		variablesErr = d.usage().CheckVariableNames(d.variables, nil, &w.warnings)
	}
	if err := errors.Join(variablesErr, d.checkUsage()); err != nil {
		return nil, err
	}
	m.warnOfUnusedOverrides(d.def, &w.warnings)
	return d.finish(nil)
}

func draftOpened(ctx context.Context, w *workspace, opened *built.Package, m Member, opts Options) (*draft, error) {
	def, err := opened.Definition(ctx, opts.Architecture, opts.Flavor, &w.warnings)
	if err != nil {
		return nil, err
	}
	if err := zarfyaml.CheckRequirements(def.Build.VersionRequirements); err != nil && !opts.SkipVersionCheck {
		return nil, def.At("build").Errorf("%w", err)
	}
	return newDraft(def, m, opts, &w.warnings)
}
