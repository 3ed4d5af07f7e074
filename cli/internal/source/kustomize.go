package source

import (
	"path/filepath"
	"regexp"
	"strings"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/decklog/decklog/cli/internal/fetch"
)

// quotedLiterals matches where kustomize repeats the data of a generated Secret.
var quotedLiterals = regexp.MustCompile(`(?s)(literal source|not a valid key name|env source files: \[[^]]*]).*`)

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
	in := input{name: fetch.Scrub(target)}
	objects, err := krusty.MakeKustomizer(options).Run(filesys.MakeFsOnDisk(), target)
	if err == nil {
		in.text, err = objects.AsYaml()
	}
	if err != nil {
		cause := quotedLiterals.ReplaceAllString(fetch.Scrub(err.Error()), "$1")
		return in, at.errorf("kustomization %s does not build: %s; check it with kubectl kustomize", in.name, cause)
	}
	return in, nil
}

// looksRemote reports whether a path starts with a host, which kustomize takes for a git repository.
func looksRemote(path string) bool {
	first, _, nested := strings.Cut(filepath.ToSlash(path), "/")
	return nested && strings.Contains(strings.Trim(first, "."), ".")
}
