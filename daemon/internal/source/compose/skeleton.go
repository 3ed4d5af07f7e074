package compose

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/decklog/decklog/daemon/internal/parallel"
	"github.com/decklog/decklog/daemon/internal/source/archive"
	"github.com/decklog/decklog/daemon/internal/source/diag"
	"github.com/decklog/decklog/daemon/internal/source/localfile"
	"github.com/decklog/decklog/daemon/internal/source/oci"
	"github.com/decklog/decklog/daemon/internal/source/zarfyaml"
	"github.com/decklog/decklog/daemon/internal/tempdir"
	"github.com/decklog/decklog/events/urlcred"
)

const (
	skeletonArchitecture = "skeleton"
	defaultConcurrency   = 6
)

// Skeletons gets the packages that zarf package publish has put in registries unbuilt, to be imported. The caller calls Close.
type Skeletons struct {
	PlainHTTP, InsecureSkipTLSVerify bool
	// SkipVersionCheck accepts a skeleton that needs a newer Zarf.
	SkipVersionCheck bool
	// CacheDir, if set, keeps their files from one load to the next.
	CacheDir string
	// Concurrency limits the downloads at one time. Zero means the default.
	Concurrency int
	Temp        *tempdir.Lazy

	opened map[string]*skeleton
	dir    string
}

type skeleton struct {
	files      *oci.Package
	definition *zarfyaml.Definition
	tokenNames []string
}

// resolveSkeleton is [importer.resolve] for an import from a registry. It pulls only the definition.
func (im *importer) resolveSkeleton(ctx context.Context, c zarfyaml.Component) (*zarfyaml.Definition, error) {
	at := c.At("import")
	ref := zarfyaml.SkeletonRef{URL: c.Import.URL, Component: cmp.Or(c.Import.Name, c.Name)}
	switch {
	case c.Import.Path != "":
		return nil, at.Errorf("the import has both a path and a url; keep one of the two")
	case !strings.HasPrefix(ref.URL, "oci://"):
		return nil, at.Errorf("the import's url does not start with oci://; name a skeleton package in a registry, or give a path")
	case strings.Contains(ref.URL, "###ZARF_"):
		return nil, at.Errorf("the import's url has a token, and tokens are filled after imports; choose between imports with only.flavor")
	}
	if err := zarfyaml.CheckComponentName(at, ref.Component); err != nil {
		return nil, err
	}
	from, err := im.skeletons.open(ctx, ref.URL, at)
	if err != nil {
		return nil, err
	}
	im.tokenNames = append(im.tokenNames, from.tokenNames...)
	part, err := im.extract(at, from.definition, ref.Component)
	if err != nil {
		return nil, err
	}
	imported := &part.Components[0]
	if imported.Import != (zarfyaml.Import{}) {
		return nil, imported.At("import").Errorf("the skeleton has an import of its own; publish it with zarf package publish, which resolves them")
	}
	imported.Skeleton = ref
	rebase(part, ref.Dir())
	return part, nil
}

// open reads the definition of the skeleton at a URL, once.
func (all *Skeletons) open(ctx context.Context, url string, at diag.Position) (*skeleton, error) {
	if s, ok := all.opened[url]; ok {
		return s, nil
	}
	temp, err := all.Temp.Path()
	if err != nil {
		return nil, at.Errorf("%w", err)
	}
	files, err := oci.Open(ctx, url, skeletonArchitecture, oci.Options{
		PlainHTTP: all.PlainHTTP, InsecureSkipTLSVerify: all.InsecureSkipTLSVerify,
		BlobDir: filepath.Join(cmp.Or(all.CacheDir, temp), "oci", "blobs"),
	})
	if err != nil {
		return nil, pullError(at, url, err)
	}
	if all.opened == nil {
		all.opened = map[string]*skeleton{}
		all.dir = filepath.Join(temp, "skeletons")
	}
	s := &skeleton{files: files}
	all.opened[url] = s
	if err := s.readDefinition(ctx, url, at); err != nil {
		return nil, err
	}
	if err := zarfyaml.CheckRequirements(s.definition.Build.VersionRequirements); err != nil && !all.SkipVersionCheck {
		return nil, pullError(at, url, err)
	}
	return s, nil
}

func (s *skeleton) readDefinition(ctx context.Context, url string, at diag.Position) error {
	path, err := s.files.Pull(ctx, "zarf.yaml")
	if err != nil {
		return pullError(at, url, err)
	}
	text, err := localfile.ReadText(path, at)
	if err != nil {
		return err
	}
	s.tokenNames = tokenNamesIn(text)
	s.definition, err = zarfyaml.ParseBuilt(ctx, url+"/zarf.yaml", text)
	switch {
	case err != nil:
		return err
	case s.definition.Metadata.Architecture != skeletonArchitecture:
		return pullError(at, url, fmt.Errorf("%w %s", oci.ErrNoArchitecture, skeletonArchitecture))
	case !s.definition.Values.IsZero():
		return at.Errorf("the skeleton %s has package values, which Zarf does not publish; import it by its path", url)
	}
	return nil
}

// Pull unpacks the files of those components that come from a registry. It returns
// the folder that [zarfyaml.SkeletonPrefix] stands for.
func (all *Skeletons) Pull(ctx context.Context, selected []zarfyaml.Component) (dir string, err error) {
	pulls, ctx := parallel.WithContext(ctx, cmp.Or(all.Concurrency, defaultConcurrency))
	started := map[zarfyaml.SkeletonRef]bool{}
	for _, c := range selected {
		ref := c.Skeleton
		if ref.URL == "" || started[ref] {
			continue
		}
		started[ref] = true
		pulls.Go(func() error {
			into := filepath.Join(all.dir, strings.TrimPrefix(ref.Dir(), zarfyaml.SkeletonPrefix))
			if err := all.opened[ref.URL].unpack(ctx, ref.Component, into); err != nil {
				return pullError(c.At("import"), ref.URL, err)
			}
			return nil
		})
	}
	return all.dir, pulls.Wait()
}

// Close closes the connections to the registries. The files that were pulled stay.
func (all *Skeletons) Close() {
	for _, s := range all.opened {
		s.files.Close()
	}
}

func (s *skeleton) unpack(ctx context.Context, component, dir string) error {
	name := "components/" + component + ".tar"
	if !s.files.Has(name) { // the component has no local files
		return os.MkdirAll(dir, 0o700)
	}
	packed, err := s.files.Pull(ctx, name)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return err
	}
	return archive.Extract(ctx, packed, component, dir)
}

func pullError(at diag.Position, url string, err error) error {
	return at.Errorf("cannot import from %s: %s", urlcred.Redact(url), oci.Explain(err, "publish its source folder with zarf package publish"))
}
