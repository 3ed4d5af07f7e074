package source

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/decklog/decklog/daemon/internal/fetch"
	"github.com/decklog/decklog/daemon/internal/stall"
)

// kustomizeLimit bounds one build, which may download remote resources with no limit of its own.
const kustomizeLimit = 5 * time.Minute

// quotedInputPatterns match where kustomize repeats its input: the data of a generated
// Secret, a plugin's configuration, an inline patch, a value that starts with *.
// The first group of each is what to keep.
var quotedInputPatterns = []*regexp.Regexp{
	regexp.MustCompile(`(?s)(literal source|not a valid key name|env source files: \[[^]]*]).*`),
	regexp.MustCompile("(?s)() with config: `.*\n`"),
	regexp.MustCompile(`(\[patch): "(?:[^"\\]|\\.)*"`),
	regexp.MustCompile(`(unknown anchor) '[\w-]+'`),
}

// kustomize builds a kustomization as `kustomize build` does.
func (r *reader) kustomize(m manifest, index int) (input, error) {
	written, at := m.Kustomizations[index], m.atItem("kustomizations", index)
	target := r.resolve(written)
	if !isURL(target) && !mayExist(target) && looksRemote(written) {
		target = written
	}
	options := krusty.MakeDefaultOptions()
	if m.KustomizeAllowAnyDirectory {
		options.LoadRestrictions = types.LoadRestrictionsNone
	}
	in := input{name: fetch.RedactURLs(target)}
	ctx, watch := stall.Start(r.ctx, "kustomize to build "+in.name, kustomizeLimit)
	defer watch.Stop()
	var err error
	in.text, err = fetch.Await(ctx, func() ([]byte, error) { return runKustomize(ctx, options, target) })
	if err != nil {
		return in, at.errorf("kustomization %s does not build: %w", in.name, watch.Explain(err))
	}
	r.read = append(r.read, in)
	return in, nil
}

func runKustomize(ctx context.Context, options *krusty.Options, target string) ([]byte, error) {
	disk := &kustomizeFS{FileSystem: filesys.MakeFsOnDisk(), ctx: ctx}
	objects, err := krusty.MakeKustomizer(options).Run(disk, target)
	if disk.aliasErr != nil {
		return nil, disk.aliasErr
	}
	var text []byte
	if err == nil {
		text, err = objects.AsYaml()
	}
	if err != nil {
		cause := fetch.RedactURLs(err.Error())
		for _, pattern := range quotedInputPatterns {
			cause = pattern.ReplaceAllString(cause, "$1")
		}
		return nil, fmt.Errorf("%s; check it with kubectl kustomize", cause)
	}
	return text, nil
}

// looksRemote reports whether a path starts with a host, which kustomize takes for a git repository.
func looksRemote(path string) bool {
	first, _, nested := strings.Cut(filepath.ToSlash(path), "/")
	return nested && strings.Contains(strings.Trim(first, "."), ".")
}
