package load

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/decklog/decklog/daemon/internal/source"
	"github.com/decklog/decklog/daemon/internal/source/archive"
	"github.com/decklog/decklog/daemon/internal/source/built"
	"github.com/decklog/decklog/daemon/internal/source/bundle"
	"github.com/decklog/decklog/events"
)

// Bundle is a UDS bundle. Its packages are loaded and deployed one at a time, in
// order, since each may export variables to those after it.
type Bundle struct {
	events.Bundle
	// Members are the packages that have been chosen, in order of deployment.
	Members []*Member
	// Config is the uds-config.yaml that has been read, if any.
	Config string

	opts       Options
	content    *built.Bundle
	definition *bundle.Definition
	given      bundle.Given
	// exported holds what each of the definition's packages has exported so far.
	exported []bundle.Variables
}

// Member is a package in a bundle.
type Member struct {
	Name string
	// Namespace is the one that replaces the package's own, if any, and Timeout its own limit for a chart.
	Namespace string
	Timeout   time.Duration

	// [Bundle.Check] sets the rest. Init marks a package for `zarf init`, which cannot be loaded.
	Init    bool
	Version string
	// Pushes is set if it has images or repositories to push, unless its deploy is a connected one.
	Pushes bool
	// Digest is as in [spec.Built].
	Digest string

	index    int
	manifest archive.Manifest
	needs    []bundle.Need
	uses     bundle.Uses
}

// OpenBundle opens the archive or the URL of a bundle, and chooses the named packages, or else all. As UDS CLI does, it
// reads uds-config.yaml and the environment's UDS_ variables. The caller must call Close.
//
// The options' Variables may be named PACKAGE.NAME, and their Signature is the bundle's own.
// Shared, and those that choose components, values or a namespace, have no effect.
func OpenBundle(ctx context.Context, path string, packages []string, opts Options) (*Bundle, error) {
	b, err := openBundle(ctx, path, opts)
	if err != nil {
		return nil, invalid(ctx, err)
	}
	if err := b.choose(packages); err != nil {
		b.Close()
		return nil, invalid(ctx, err)
	}
	return b, nil
}

func openBundle(ctx context.Context, path string, opts Options) (*Bundle, error) {
	config, err := bundle.FindConfig()
	if err != nil {
		return nil, err
	}
	opts.Architecture = cmp.Or(opts.Architecture, os.Getenv("UDS_ARCHITECTURE"), config.Options.Architecture)
	opts.Tool = cmp.Or(opts.Tool, defaultTool)
	opts.TempDir = cmp.Or(opts.TempDir, config.Options.TempDir)
	if config.Options.Insecure {
		opts.PlainHTTP, opts.InsecureSkipTLSVerify = true, true
	}

	content, err := source.OpenBundle(ctx, path, opts)
	if err != nil {
		return nil, err
	}
	return &Bundle{
		Config: config.File, opts: opts, content: content,
		given: bundle.Given{Config: config, Environment: bundle.Environment(os.Environ()), Set: opts.Variables},
	}, nil
}

func (b *Bundle) choose(names []string) (err error) {
	if b.definition, err = bundle.Parse(b.content.Definition); err != nil {
		return fmt.Errorf("%s: uds-bundle.yaml: %w; build the bundle again", b.content.Name, err)
	}
	if err := b.definition.CheckNames(names); err != nil {
		return fmt.Errorf("--packages: %w", err)
	}
	b.Bundle = b.definition.Metadata
	b.exported = make([]bundle.Variables, len(b.definition.Packages))
	for i, p := range b.definition.Packages {
		if len(names) == 0 || slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, p.Name) }) {
			b.Members = append(b.Members, &Member{Name: p.Name, Namespace: p.Namespace, Timeout: time.Duration(p.Timeout), Digest: p.Digest(), index: i})
		}
	}
	return nil
}

// Close deletes the bundle's temporary files. Its packages cannot be deployed afterwards.
func (b *Bundle) Close() { b.content.Close() }

// Check verifies the checksums and the signature of each member, that each can get the
// variables that it needs, and that no given variable is misspelt.
func (b *Bundle) Check(ctx context.Context) error {
	ofPackages, err := b.given.CheckPackages(b.definition)
	if err != nil {
		return invalid(ctx, err)
	}
	uses := map[int]bundle.Uses{}
	for _, m := range b.Members {
		if err := b.check(ctx, m); err != nil {
			return invalid(ctx, err)
		}
		uses[m.index] = m.uses
	}
	ofVariables, err := b.given.CheckVariables(b.definition, uses)
	if err != nil {
		return invalid(ctx, err)
	}
	if b.opts.Warn != nil {
		for _, warning := range slices.Concat(ofPackages, ofVariables) {
			b.opts.Warn(warning)
		}
	}
	return nil
}

func (b *Bundle) check(ctx context.Context, m *Member) (err error) {
	layers := b.content.Manifest.Layers
	i := slices.IndexFunc(layers, func(layer ocispec.Descriptor) bool { return layer.Digest.String() == m.Digest })
	if i < 0 {
		return fmt.Errorf("%s: it lists package %s and does not hold it; build the bundle again", b.content.Name, m.Name)
	}
	if m.manifest, err = archive.ReadManifest(ctx, b.content.Blobs, layers[i]); err != nil {
		return fmt.Errorf("%s: package %s: %w", b.content.Name, m.Name, err)
	}
	member, opts, err := b.resolve(m)
	if err != nil {
		return err
	}
	member.Awaited = b.definition.Exports(m.index)
	outline, err := source.CheckMember(ctx, member, opts)
	if err != nil {
		return err
	}
	m.Init, m.Version, m.Pushes = outline.Init, outline.Version, outline.Pushes
	m.uses = bundle.Uses{Names: outline.Variables, Incomplete: outline.TakesOthers}
	m.needs = b.definition.Needs(m.index, outline.Variables, b.given)
	for _, need := range m.needs {
		if i := slices.IndexFunc(b.Members, func(other *Member) bool { return other.index == need.From }); i < 0 || b.Members[i].Init {
			return fmt.Errorf("package %s takes %s from %s, which is not being deployed; add that to --packages, or give --set %[1]s.%[2]s=VALUE",
				m.Name, need.Name, b.definition.Packages[need.From].Name)
		}
	}
	return nil
}

// Needs reports whether a member takes a variable that only a deploy of another gives.
func (m *Member) Needs(other *Member) bool {
	return slices.ContainsFunc(m.needs, func(need bundle.Need) bool { return need.From == other.index })
}

// dir is where the files are that the bundle's own defaults name.
func (b *Bundle) dir() string {
	if strings.Contains(b.content.Name, "://") {
		return ""
	}
	return filepath.Dir(b.content.Name)
}
