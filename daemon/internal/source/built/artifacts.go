package built

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/decklog/decklog/daemon/internal/airgap/push"
	"github.com/decklog/decklog/daemon/internal/source/archive"
	"github.com/decklog/decklog/daemon/internal/source/zarfyaml"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/events/urlcred"
)

// AddArtifacts adds to out the images and repositories that the package holds for a component.
func (p *Package) AddArtifacts(c zarfyaml.Component, out *spec.Component) error {
	names := slices.Clone(c.Images)
	for _, a := range c.ImageArchives {
		names = append(names, a.Images...)
	}
	for _, name := range names {
		image, err := p.findImage(name)
		if err != nil {
			return c.At("images").Errorf("image %.200s: %w", name, err)
		}
		out.Images = append(out.Images, image)
	}
	for i, entry := range c.Repos {
		repository, err := findRepository(filepath.Join(p.Dir(), "components", c.Name, "repos"), entry)
		if err != nil {
			return c.AtItem("repos", i).Errorf("repository %.200s: %w", urlcred.WithoutUserinfo(entry), err)
		}
		out.Repositories = append(out.Repositories, repository)
	}
	return nil
}

const buildAgain = "build the package again"

func (p *Package) findImage(written string) (spec.Image, error) {
	name, err := push.ImageName(written)
	if err != nil {
		return spec.Image{}, errors.New("that is no image's name; " + buildAgain)
	}
	if p.images == nil {
		if p.images, err = readImageIndex(filepath.Join(p.Dir(), archive.ImageIndex)); err != nil {
			return spec.Image{}, err
		}
	}
	root, found := p.images[name]
	if !found {
		// Older packages leave out Docker's own host.
		root, found = p.images[strings.TrimPrefix(name, "docker.io/")]
	}
	if _, pinned, _ := strings.Cut(name, "@"); !found || pinned != "" && pinned != root.Digest.String() {
		return spec.Image{}, errors.New("the package lists it and does not hold it; " + buildAgain)
	}
	return spec.Image{Name: name, Root: ocispec.Descriptor{MediaType: root.MediaType, Digest: root.Digest, Size: root.Size}}, nil
}

func readImageIndex(path string) (map[string]ocispec.Descriptor, error) {
	var index ocispec.Index
	if text, err := os.ReadFile(path); err != nil || json.Unmarshal(text, &index) != nil {
		return nil, errors.New("the package's " + archive.ImageIndex + " is missing or cannot be read; " + buildAgain)
	}
	images := map[string]ocispec.Descriptor{}
	for _, entry := range index.Manifests {
		images[cmp.Or(entry.Annotations[ocispec.AnnotationRefName], entry.Annotations[ocispec.AnnotationBaseImageName])] = entry
	}
	return images, nil
}

// findRepository looks for a repository in the folder that holds those of one component.
func findRepository(parent, entry string) (spec.Repository, error) {
	folder, onServer, err := push.RepositoryNames(entry)
	if err != nil {
		return spec.Repository{}, err
	}
	dir := filepath.Join(parent, folder, ".git")
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) { // as an older Zarf named it
		dir = filepath.Join(parent, strings.TrimSuffix(onServer, ".git"), ".git")
	}
	refs, err := push.ReadRefs(dir)
	if err != nil || len(refs) == 0 {
		return spec.Repository{}, errors.New("the package lists it and holds no whole branch or tag of it; " + buildAgain)
	}
	return spec.Repository{Repository: events.Repository{Name: urlcred.WithoutUserinfo(entry), Refs: refs}, Path: onServer, GitDir: dir}, nil
}
