package push

import (
	"errors"
	"fmt"
	"hash/crc32"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/distribution/reference"

	"github.com/decklog/decklog/events"
)

// ImageName returns an image's name in full, as Docker completes it.
func ImageName(written string) (string, error) {
	named, err := reference.ParseNormalizedNamed(strings.TrimPrefix(written, "oci://"))
	if err != nil {
		return "", err
	}
	return reference.TagNameOnly(named).String(), nil
}

// target is where an image goes in a registry.
type target struct {
	repository string
	// references are tags, or else a digest. Zarf's agent uses the first.
	references []string
}

// targetOf returns the target of an image, by its full name, in the registry at an address.
func targetOf(address, name string) (target, error) {
	named, err := reference.ParseNamed(name)
	if err != nil {
		return target{}, fmt.Errorf("image %s: %w", name, err)
	}
	host, prefix, _ := strings.Cut(address, "/")
	t, own := target{repository: reference.Path(named)}, reference.Domain(named) == host
	if !own {
		t.repository = path.Join(prefix, t.repository)
	}
	switch named := named.(type) {
	case reference.Canonical:
		t.references = []string{named.Digest().String()}
	case reference.NamedTagged:
		if !own {
			t.references = []string{fmt.Sprintf("%s-zarf-%d", named.Tag(), crc32.ChecksumIEEE([]byte(named.Name())))}
		}
		t.references = append(t.references, named.Tag())
	}
	return t, nil
}

// targetsOf returns the targets of some images. Where those of two hosts share a plain tag, the later image has it.
func targetsOf(address string, images []events.Image) ([]target, error) {
	targets, taken := make([]target, len(images)), map[[2]string]bool{}
	for i, image := range slices.Backward(images) {
		t, err := targetOf(address, image.Name)
		if err != nil {
			return nil, err
		}
		plain := [2]string{t.repository, t.references[len(t.references)-1]}
		if taken[plain] && len(t.references) > 1 {
			t.references = t.references[:1]
		}
		targets[i] = t
		taken[plain] = true
	}
	return targets, nil
}

// names spells a target's references in full.
func (t target) names(address string) (names []string) {
	host, _, _ := strings.Cut(address, "/")
	for _, ref := range t.references {
		separator := ":"
		if strings.Contains(ref, ":") {
			separator = "@"
		}
		names = append(names, host+"/"+t.repository+separator+ref)
	}
	return names
}

// repositoryEntry matches scheme://host/path/name[.git][/][@ref].
var repositoryEntry = regexp.MustCompile(`^([a-z]+://)(.+?/)([\w.-]+?)(\.git)?/?(@[\w./+-]+)?$`)

// RepositoryNames returns, for an entry of a component's repos, the name of its folder in
// a package and its name on the git server. All refs of one repository share the latter.
func RepositoryNames(entry string) (folder, onServer string, err error) {
	parts := repositoryEntry.FindStringSubmatch(entry)
	if parts == nil {
		return "", "", errors.New("it is not of the form scheme://host/path/name[.git][@ref]")
	}
	scheme, parent, name, suffix, ref := parts[1], parts[2], parts[3], parts[4], parts[5]
	withSum := func(of string) string { return fmt.Sprintf("%s-%d", name, crc32.ChecksumIEEE([]byte(of))) }
	return withSum(scheme + parent + name + suffix + ref), withSum(parent+name) + suffix, nil
}
