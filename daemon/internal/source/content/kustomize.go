package content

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

	"github.com/decklog/decklog/daemon/internal/source/localfile"
	"github.com/decklog/decklog/daemon/internal/source/zarfyaml"
	"github.com/decklog/decklog/daemon/internal/stall"
	"github.com/decklog/decklog/events/urlcred"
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
func kustomize(ctx context.Context, store Store, m zarfyaml.Manifest, index int) (Text, error) {
	written, at := m.Kustomizations[index], m.AtItem("kustomizations", index)
	target := store.Resolve(written)
	if !zarfyaml.IsURL(target) && !localfile.MayExist(target) && looksRemote(written) {
		target = written
	}
	options := krusty.MakeDefaultOptions()
	if m.KustomizeAllowAnyDirectory {
		options.LoadRestrictions = types.LoadRestrictionsNone
	}
	in := Text{Name: urlcred.RedactAll(target)}
	ctx, watch := stall.Start(ctx, "kustomize to build "+in.Name, kustomizeLimit)
	defer watch.Stop()
	var err error
	in.Data, err = stall.Await(ctx, func() ([]byte, error) { return runKustomize(ctx, options, target) })
	if err != nil {
		return in, at.Errorf("kustomization %s does not build: %w", in.Name, watch.Explain(err))
	}
	return in, nil
}

// looksRemote reports whether a path starts with a host, which kustomize takes for a git repository.
func looksRemote(path string) bool {
	first, _, nested := strings.Cut(filepath.ToSlash(path), "/")
	return nested && strings.Contains(strings.Trim(first, "."), ".")
}

func runKustomize(ctx context.Context, options *krusty.Options, target string) ([]byte, error) {
	disk := &kustomizeFS{FileSystem: filesys.MakeFsOnDisk(), ctx: ctx, downloads: map[string]remoteFile{}}
	objects, err := krusty.MakeKustomizer(options).Run(disk, target)
	if disk.aliasErr != nil {
		return nil, disk.aliasErr
	}
	var text []byte
	if err == nil {
		text, err = objects.AsYaml()
	}
	if err != nil {
		cause := urlcred.RedactAll(err.Error())
		for _, pattern := range quotedInputPatterns {
			cause = pattern.ReplaceAllString(cause, "$1")
		}
		return nil, fmt.Errorf("%s; check it with kubectl kustomize", disk.withURLs(cause))
	}
	return []byte(disk.withURLs(string(text))), nil // an annotation may name an object's origin
}
