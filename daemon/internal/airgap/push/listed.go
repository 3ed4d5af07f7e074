package push

import (
	"regexp"
	"slices"
	"strings"

	"github.com/decklog/decklog/events"
)

// pinnedName matches an @ after the path, and not the one that ends a URL's login.
var pinnedName = regexp.MustCompile(`^([a-z]+://)?[^/]+/[^/].*@`)

func isPinned(name string) bool {
	return pinnedName.MatchString(name) && !strings.Contains(name, "@refs/heads/")
}

// MovableNames lists those of a component's images and repositories that name no digest, git tag or commit.
func MovableNames(c events.ComponentDefinition) []string {
	_, repositories := c.Artifacts()
	return slices.DeleteFunc(append(ImageNames(c), repositories...), isPinned)
}

// ImageNames lists a component's images by their full names.
func ImageNames(c events.ComponentDefinition) (names []string) {
	written, _ := c.Artifacts()
	for _, image := range written {
		if name, err := ImageName(image); err == nil {
			names = append(names, name)
		}
	}
	return names
}

// Listed returns what a component's text alone tells of its pushes: the names, without digests or commits.
// A branch has no name if the whole repository is listed.
func Listed(c events.ComponentDefinition) (listed events.Pushed) {
	for _, name := range slices.DeleteFunc(ImageNames(c), isPinned) {
		listed.Images = append(listed.Images, events.Image{Name: name})
	}
	_, repositories := c.Artifacts()
	for _, entry := range slices.DeleteFunc(repositories, isPinned) {
		if _, onServer, err := RepositoryNames(entry); err == nil {
			branch := events.Branch{Repository: onServer}
			if _, name, found := strings.Cut(entry, "@refs/heads/"); found {
				branch.Name = "refs/heads/" + name
			}
			listed.Branches = append(listed.Branches, branch)
		}
	}
	return listed
}
