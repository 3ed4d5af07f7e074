package query

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gobwas/glob"

	"github.com/decklog/decklog/daemon/internal/badinput"
	"github.com/decklog/decklog/events"
)

// ImageGlob matches container images.
type ImageGlob struct{ pattern glob.Glob }

// NewImageGlob reads a pattern, in which * also stands for slashes.
func NewImageGlob(pattern string) (*ImageGlob, error) {
	compiled, err := glob.Compile(pattern)
	if err != nil || pattern == "" {
		return nil, badinput.Mark(fmt.Errorf("%q is not a glob; write one such as '*/nginx:1.2*'", pattern))
	}
	return &ImageGlob{compiled}, nil
}

// Matches reports whether the pattern matches an image, with or without its digest, its tag and the start of its path.
func (g *ImageGlob) Matches(image string) bool {
	tagged, _, _ := strings.Cut(image, "@")
	bare := tagged
	if i := strings.LastIndexAny(tagged, ":/"); i >= 0 && tagged[i] == ':' {
		bare = tagged[:i]
	}
	for _, name := range []string{image, tagged, bare} {
		for more := true; more; _, name, more = strings.Cut(name, "/") {
			if g.pattern.Match(name) {
				return true
			}
		}
	}
	return false
}

// In returns the images that match of a revision, which may be nil.
func (g *ImageGlob) In(content *events.Content) []string {
	if content == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(content.Images), func(image string) bool { return !g.Matches(image) })
}
