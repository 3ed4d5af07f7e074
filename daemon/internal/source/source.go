// Package source reads a package in Zarf's format and makes it ready to deploy.
// It fetches what the package names by URL. Only the onCreate actions that it is
// allowed to run can reach a cluster.
package source

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/decklog/decklog/daemon/internal/archive"
	"github.com/decklog/decklog/daemon/internal/fetch"
	"github.com/decklog/decklog/daemon/internal/signature"
	"github.com/decklog/decklog/daemon/internal/tempdir"
	"github.com/decklog/decklog/daemon/scope"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

// Options are the caller's choices about a package. Messages name each by its flag.
type Options struct {
	// Components is the --components flag: globs, separated by commas.
	Components string
	// Override is the namespace that replaces the package's own, if any.
	Override string
	// Parallel is set if the components' needs are to decide their order.
	Parallel bool
	// Tool is the program and version to record.
	Tool string
	// Flavor chooses among the components that have only.flavor.
	Flavor string
	// CreateSet is the --create-set flag: the values of build-time tokens.
	CreateSet map[string]string
	// Variables is the --set-variables flag.
	Variables map[string]string
	// ValuesFiles and SetValues are the --values and --set-values flags.
	ValuesFiles []string
	SetValues   []string
	// Shared is what the fields above add to.
	Shared Shared
	// Prompt asks the user for a variable. It is nil if the deploy is unattended.
	Prompt func(name, description, def string, sensitive bool) (string, error)
	// OnCreate allows onCreate actions to run. Without it, they are an error.
	OnCreate *CreateOptions

	// Architecture replaces a source's own.
	Architecture string
	// Shasum is the SHA-256 that an archive must have, if any.
	Shasum string
	// Signature says who must have signed it.
	Signature signature.Policy
	// SkipValuesSchema turns off the check of the package values.
	SkipValuesSchema bool
	// NoValues makes package values an error, as --features values=false does.
	NoValues bool

	// TempDir and CacheDir are the --tmpdir and --cache flags.
	TempDir, CacheDir string
	// OCIConcurrency limits the downloads from registries at one time. Zero means the default.
	OCIConcurrency                   int
	PlainHTTP, InsecureSkipTLSVerify bool
}

// Shared holds settings that may be meant for several packages, each by its name or its key.path.
type Shared struct{ Variables, CreateSet, Values map[string]string }

// Load reads the package at path: a definition, the folder that holds one, a built
// archive, or the URL of one. The caller calls the package's Close, if it is set.
//
// Unless the context has ended or it wraps [ErrActionFailed], every error is bad input.
// It names the file, the line where there is one, the cause and what to try, with one
// line of text for each problem. Neither errors nor warnings quote a values file or a manifest.
func Load(ctx context.Context, path string, opts Options) (pkg *spec.Package, warnings []string, err error) {
	file, err := locate(path)
	if err != nil {
		return nil, nil, err
	}
	r := newReader(ctx, opts)
	switch at := (position{file: path}); {
	case isURL(file) || isArchive(file):
		pkg, err = r.loadBuilt(file)
	case opts.Shasum != "":
		err = at.errorf("--shasum checks an archive, and this is a source; leave it out")
	case opts.Signature.Demands():
		err = at.errorf("this is a source, which has no signature to verify; deploy the signed archive, or give --verify=never")
	default:
		r.dir = filepath.Dir(file)
		r.warnOfZarfConfig()
		pkg, err = r.load(file)
	}
	return r.finish(pkg, err)
}

func newReader(ctx context.Context, opts Options) *reader {
	r := &reader{ctx: ctx, opts: opts, sum: digest{sha256.New()}, gaps: map[events.Release]scope.Values{}}
	r.ownVariables, r.ownTokens = upperKeys(opts.Variables), upperKeys(opts.CreateSet)
	r.opts.Variables, r.opts.CreateSet = upperKeys(opts.Shared.Variables), upperKeys(opts.Shared.CreateSet)
	maps.Copy(r.opts.Variables, r.ownVariables)
	maps.Copy(r.opts.CreateSet, r.ownTokens)
	return r
}

// finish hands what the reader holds to the package or, after an error, lets go of it.
func (r *reader) finish(pkg *spec.Package, err error) (*spec.Package, []string, error) {
	r.endLoad()
	if err := r.outcome(err); err != nil {
		r.close()
		return nil, nil, err
	}
	if r.temp != nil {
		pkg.Close, pkg.TempDir = r.close, filepath.Dir(r.temp.Path)
	}
	return pkg, r.warnings, nil
}

// outcome replaces the result of a load that was cancelled.
func (r *reader) outcome(err error) error {
	switch {
	case r.ctx.Err() == nil:
		return err
	case r.creator != nil:
		return fmt.Errorf("cancelled by %w, and nothing was deployed", context.Cause(r.ctx))
	}
	return fmt.Errorf("cancelled by %w, and nothing was changed", context.Cause(r.ctx))
}

// load reads the package whose definition is in file.
func (r *reader) load(file string) (*spec.Package, error) {
	def, err := r.resolveDefinition(file)
	if err != nil {
		return nil, err
	}
	selected, err := def.selectComponents(r.opts.Components)
	if err != nil {
		return nil, err
	}
	chosen := slices.DeleteFunc(slices.Clone(def.Components), func(c component) bool { return !selected[c.Name] })
	if err := errors.Join(r.checkComponentsSupported(chosen), r.checkValuesAllowed(def), def.checkReleases(selected)); err != nil {
		return nil, err
	}
	r.warnOfOrder(chosen)

	pkg := &spec.Package{
		Name: def.Metadata.Name, Override: r.opts.Override,
		Mirrored: slices.ContainsFunc(chosen, component.needsMirroring), AlwaysConnected: def.Metadata.YOLO,
	}
	if !r.built() { // before an onCreate action has written to the folder
		r.provenance = fetch.CommitOf(r.ctx, r.dir, filepath.Base(file))
	} else if pkg.Built, err = r.fetchBuilt(def, chosen); err != nil {
		return nil, err
	}
	pkg.Provenance, pkg.Scope = r.provenance, def.initialScope(chosen)
	pkg.Scope.Variables, err = r.resolveVariables(def.Variables)
	if err != nil {
		return nil, err
	}
	pkg.Scope.Given = slices.Sorted(maps.Keys(upperKeys(r.opts.Variables)))
	if err := r.pullSkeletons(chosen); err != nil {
		return nil, err
	}
	if err := r.prepareCreate(def, chosen); err != nil {
		return nil, err
	}
	if err := r.readContent(def, chosen, pkg); err != nil {
		return nil, err
	}
	if err := errors.Join(r.checkNames(def, chosen, &pkg.Scope), r.checkTokens(chosen, &pkg.Scope), r.checkCommands(def, chosen, &pkg.Scope)); err != nil {
		return nil, err
	}
	r.warnOfUnusedOverrides(def)
	pkg.Scope.Gaps, pkg.Secrets = r.gaps, r.secrets(def, chosen, &pkg.Scope)

	pkg.Definition, err = def.record(r.sum, r.opts.Tool)
	if err != nil {
		return nil, def.errorf("cannot record the definition: %w", err)
	}
	return pkg, nil
}

// readContent reads the package's values and its components. The values come
// first, as they are quicker to check, unless an onCreate action may write them.
func (r *reader) readContent(def *definition, chosen []component, pkg *spec.Package) error {
	first, second := r.readValues, r.readComponents
	if r.creator != nil {
		first, second = second, first
	}
	if err := first(def, chosen, pkg); err != nil {
		return err
	}
	return second(def, chosen, pkg)
}

func (r *reader) readValues(def *definition, chosen []component, pkg *spec.Package) (err error) {
	pkg.Scope.Values, err = r.readPackageValues(def.Values)
	if err != nil {
		return err
	}
	return checkMappings(chosen, &pkg.Scope)
}

func (r *reader) readComponents(def *definition, chosen []component, pkg *spec.Package) error {
	selected := namesOf(chosen)
	def.moveComputedReferences(&pkg.Scope)
	for _, c := range def.Components {
		if err := r.runCreateSteps(r.createPlans[c.Name].before); err != nil {
			return err
		}
		component, err := r.readComponent(pkg.Name, c, slices.Contains(selected, c.Name))
		if err != nil {
			return err
		}
		pkg.Components = append(pkg.Components, component)
		if err := r.runCreateSteps(r.createPlans[c.Name].after); err != nil {
			return err
		}
	}
	return nil
}

// resolveDefinition reads a definition, builds it if it is a source, validates it and
// applies the namespace override.
func (r *reader) resolveDefinition(file string) (*definition, error) {
	read := r.buildSource
	if r.built() {
		read = r.readBuilt
	}
	def, err := read(file)
	if err != nil {
		return nil, err
	}
	r.member.rename(def)
	if err := cmp.Or(def.validate(), def.overrideNamespace(r.opts.Override)); err != nil {
		return nil, err
	}
	return def, r.member.moveCharts(def)
}

// reader reads the files of one package and collects the warnings about them.
type reader struct {
	ctx context.Context
	// opts has the shared variables and tokens merged in, and all their names in upper case.
	opts Options
	// ownVariables and ownTokens are those that were given for this package alone.
	ownVariables, ownTokens map[string]string
	// dir is where relative paths start.
	dir string
	// archive is set if dir holds what has been unpacked of it, and not a source. name is how messages call it.
	archive *archive.Package
	name    string
	// images holds its images by their names, once they have been asked for.
	images map[string]ocispec.Descriptor
	// member is zero unless the package is in a bundle.
	member Member
	// temp, if set, is the package's temporary folder, and closers let go of what else it holds.
	temp       *tempdir.Dir
	closers    []func()
	sum        digest
	provenance events.Provenance
	warnings   []string

	// imported is the size in bytes of all that has been imported.
	imported  int
	skeletons []*skeleton
	// createPlans holds the onCreate actions of each selected component. If
	// there are any, creator is set.
	createPlans map[string]createPlan
	creator     *creator

	// withTokens holds the values files and manifests that are rendered during the deploy.
	withTokens []input
	// gaps is as in [scope.Scope].
	gaps map[events.Release]scope.Values

	// These tell which of the names on the command line the package uses.
	tokenNames []string
	read       []input
	placements []placement
	// ownValues are the package's, and knownValues also has the defaults of the charts that those are mapped to.
	ownValues, knownValues scope.Values
	givenValues            []givenValues
}

// endLoad releases what the deploy does not need.
func (r *reader) endLoad() {
	for _, s := range r.skeletons {
		s.files.Close()
	}
	if r.creator != nil {
		r.creator.close()
	}
	r.read, r.withTokens = nil, nil
}

func (r *reader) close() {
	for _, closer := range r.closers {
		closer()
	}
	if r.temp != nil {
		r.temp.Remove()
	}
}

func (r *reader) built() bool { return r.archive != nil }

func (r *reader) warnf(at position, format string, args ...any) {
	r.warnings = append(r.warnings, at.String()+": "+fmt.Sprintf(format, args...))
}
