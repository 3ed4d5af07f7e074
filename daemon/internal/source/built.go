package source

import (
	"cmp"
	"errors"
	"path/filepath"
	"strings"

	"github.com/decklog/decklog/daemon/internal/archive"
	"github.com/decklog/decklog/daemon/internal/fetch"
	"github.com/decklog/decklog/daemon/internal/signature"
	"github.com/decklog/decklog/daemon/scope"
	"github.com/decklog/decklog/daemon/spec"
)

// loadBuilt reads a built package from a file or a URL.
func (r *reader) loadBuilt(path string) (*spec.Package, error) {
	r.name = displayName(path)
	opened, err := r.openPackage(path)
	if err != nil {
		return nil, err
	}
	if r.opts.Flavor != "" || len(r.opts.CreateSet) > 0 {
		r.warnf(position{file: r.name}, "--flavor and --create-set have no effect on a built package; give them to the build")
	}
	return r.loadOpened(opened)
}

// loadOpened checks a package's signature before it reads anything else. Its files stay unpacked until it is closed.
func (r *reader) loadOpened(opened *archive.Package) (*spec.Package, error) {
	r.dir, r.archive = opened.Dir, opened
	if err := r.checkSignature(signedPart(opened)); err != nil {
		return nil, err
	}
	name := archiveName{folder: opened.Dir, archive: r.name}
	pkg, err := r.load(filepath.Join(opened.Dir, "zarf.yaml"))
	if err != nil {
		return nil, name.inError(err)
	}
	for i, warning := range r.warnings {
		r.warnings[i] = name.inText(warning)
	}
	for i := range pkg.Components {
		name.inDeployErrors(&pkg.Components[i])
	}
	return pkg, nil
}

func signedPart(p *archive.Package) signature.Signed {
	return signature.Signed{Content: p.Definition, Claimed: p.Signed, Bundle: p.Bundle, Legacy: p.Legacy}
}

// checkSignature notes the signer in the provenance.
func (r *reader) checkSignature(signed signature.Signed) error {
	signer, err := r.opts.Signature.Check(signed)
	switch at := (position{file: r.name}); {
	case errors.Is(err, signature.ErrUnverified):
		r.warnf(at, "%s", err)
	case err != nil:
		return at.errorf("%w", err)
	}
	r.provenance.Signer = cmp.Or(signer, r.member.Signer)
	return nil
}

// fetchBuilt gets the files of the selected components, and describes the package.
func (r *reader) fetchBuilt(def *definition, selected []component) (*spec.Built, error) {
	r.provenance.Digest = "sha256:" + def.Metadata.AggregateChecksum
	if err := r.archive.Fetch(r.ctx, namesOf(selected)); err != nil {
		return nil, position{file: r.name}.errorf("%s", fetch.RedactURLs(err.Error()))
	}
	built := &spec.Built{
		Source: r.name, Digest: r.archive.Digest, Architecture: def.Metadata.Architecture, Blobs: r.archive.Blobs,
		Push: spec.PushOptions{PlainHTTP: r.opts.PlainHTTP, InsecureSkipTLSVerify: r.opts.InsecureSkipTLSVerify, Concurrency: r.opts.OCIConcurrency},
	}
	if def.Build.Differential {
		built.Base = cmp.Or(def.Build.DifferentialPackageVersion, "unknown")
	}
	return built, nil
}

// readBuilt reads the definition of an unpacked archive.
func (r *reader) readBuilt(file string) (*definition, error) {
	text, err := readText(file, position{file: file})
	if err != nil {
		return nil, err
	}
	def, err := r.parseBuilt(file, text)
	if err != nil {
		return nil, err
	}
	if built := def.Metadata.Architecture; r.opts.Architecture != "" && r.opts.Architecture != built {
		r.warnf(def.Metadata.at("architecture"), "the package is built for %s, and --architecture has no effect on it; give that to the build", built)
	}
	if built := def.Build.Flavor; r.opts.Flavor != "" && built != "" && r.opts.Flavor != built {
		return nil, def.errorf("the package is built with the flavor %q, and --flavor asks for %q; deploy the archive of that flavor", built, r.opts.Flavor)
	}
	return def, r.checkPackageSupported(def)
}

// archiveName replaces the temporary folder's path in messages with the archive's,
// since the folder is deleted before anyone reads them.
type archiveName struct{ folder, archive string }

func (n archiveName) inText(text string) string { return strings.ReplaceAll(text, n.folder, n.archive) }

func (n archiveName) inError(err error) error {
	if err == nil {
		return nil
	}
	return renamedError{n.inText(err.Error()), err}
}

// inDeployErrors rewrites the errors that a component's functions return during the deploy.
func (n archiveName) inDeployErrors(c *spec.Component) {
	if place := c.PlaceFiles; place != nil {
		c.PlaceFiles = func(s *scope.Scope) error { return n.inError(place(s)) }
	}
	for i, ch := range c.Charts {
		if ch.Bind != nil {
			c.Charts[i].Bind = func(s *scope.Scope) ([]spec.File, spec.Values, error) {
				files, values, err := ch.Bind(s)
				return files, values, n.inError(err)
			}
		}
	}
}

type renamedError struct {
	text  string
	cause error
}

func (e renamedError) Error() string { return e.text }
func (e renamedError) Unwrap() error { return e.cause }
