// Package docs tests the manual's text. cli/e2e runs the commands in it.
package docs

import (
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/russross/blackfriday/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var checkout = os.DirFS("..")

func TestWhatAUserReadsThroughIsUnder10000Words(t *testing.T) {
	guides, err := fs.Glob(checkout, "docs/guides/*.md")
	require.NoError(t, err)
	require.NotEmpty(t, guides)
	words := 0
	for _, name := range append(guides, "README.md", "docs/tutorial.md", "docs/concepts.md") {
		text, err := fs.ReadFile(checkout, name)
		require.NoError(t, err)
		words += len(strings.Fields(string(text)))
	}
	assert.Less(t, words, 10_000, "move what is only looked up to docs/reference")
}

func TestEveryLinkResolves(t *testing.T) {
	pages := readManual(t)
	for name, from := range pages {
		for _, link := range from.links {
			if err := resolve(pages, name, link); err != nil {
				t.Errorf("%s links to %s: %v", name, link, err)
			}
		}
	}
}

func TestTheIndexListsEveryPage(t *testing.T) {
	pages := readManual(t)
	index := pages["docs/README.md"]
	for name := range pages {
		if name, ok := strings.CutPrefix(name, "docs/"); ok && name != "README.md" {
			assert.True(t, slices.Contains(index.links, name), "docs/README.md does not link to %s", name)
		}
	}
}

func TestBrokenLinksAreFound(t *testing.T) {
	pages := map[string]page{"docs/tutorial.md": parse("# The `--wait` flag, too\n\n## Twice\n\n## Twice\n\n```sh\n# Comment\n```\n")}
	for link, resolves := range map[string]bool{
		"../tutorial.md#the---wait-flag-too": true,
		"../tutorial.md#twice-1":             true,
		"../examples":                        true,
		"https://example.com/a#b":            true,
		"../tutorial.md#twice-2":             false,
		"../tutorial.md#comment":             false,
		"#twice":                             false,
		"tutorial.md":                        false,
	} {
		assert.Equal(t, resolves, resolve(pages, "docs/guides/ci.md", link) == nil, link)
	}
}

// page holds the targets of a page's links and images, and the anchors of its headings.
type page struct {
	links   []string
	anchors map[string]bool
}

// readManual returns the README and every page under docs, by their paths in the checkout.
func readManual(t *testing.T) map[string]page {
	pages := map[string]page{}
	read := func(name string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(name) != ".md" {
			return err
		}
		text, err := fs.ReadFile(checkout, name)
		pages[name] = parse(string(text))
		return err
	}
	require.NoError(t, fs.WalkDir(checkout, "README.md", read))
	require.NoError(t, fs.WalkDir(checkout, "docs", read))
	return pages
}

func parse(markdown string) page {
	p := page{anchors: map[string]bool{}}
	parser := blackfriday.New(blackfriday.WithExtensions(blackfriday.CommonExtensions))
	parser.Parse([]byte(markdown)).Walk(func(node *blackfriday.Node, entering bool) blackfriday.WalkStatus {
		isLink := node.Type == blackfriday.Link || node.Type == blackfriday.Image
		switch {
		case entering && isLink:
			p.links = append(p.links, string(node.Destination))
		case entering && node.Type == blackfriday.Heading:
			p.addAnchor(plainText(node))
		}
		return blackfriday.GoToNext
	})
	return p
}

func plainText(node *blackfriday.Node) string {
	text := string(node.Literal)
	for child := node.FirstChild; child != nil; child = child.Next {
		text += plainText(child)
	}
	return text
}

var notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)

// addAnchor names a heading as GitHub does, which numbers the repeats.
func (p page) addAnchor(heading string) {
	name := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
	anchor := name
	for repeat := 1; p.anchors[anchor]; repeat++ {
		anchor = fmt.Sprintf("%s-%d", name, repeat)
	}
	p.anchors[anchor] = true
}

// resolve returns an error if a relative link on a page leads to no file, or to no heading in that file.
func resolve(pages map[string]page, from, link string) error {
	target, err := url.Parse(link)
	if err != nil || target.IsAbs() {
		return err
	}
	file := from
	if target.Path != "" {
		file = path.Join(path.Dir(from), target.Path)
	}
	if _, err := fs.Stat(checkout, file); err != nil {
		return err
	}
	if target.Fragment != "" && !pages[file].anchors[target.Fragment] {
		return fmt.Errorf("%s has no such heading", file)
	}
	return nil
}
