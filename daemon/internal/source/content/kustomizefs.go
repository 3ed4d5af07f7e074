package content

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/decklog/decklog/daemon/internal/source/fetch"
	"github.com/decklog/decklog/daemon/internal/source/yamldoc"
	"github.com/decklog/decklog/events/urlcred"
)

// maxRemoteFile limits a file that a kustomization names by URL.
const maxRemoteFile = 100 << 20

// referenceKeys are the keys, in lower case, under which a kustomization or the
// configuration of a built-in plugin has paths, URLs or inline YAML.
var referenceKeys = strings.Fields(`resources bases crds configurations openapi generators transformers validators
	patches patchesstrategicmerge patchesjson6902 replacements patch jsonop path paths`)

// kustomizeFS is the file system of one kustomize build. It refuses a file with excessive YAML aliases, which kustomize would
// expand without a limit, and every file once its context has ended.
//
// Kustomize has no hook for its own downloads. So the file system downloads each file that a kustomization
// names by URL, and shows kustomize a local name in the place of that URL.
type kustomizeFS struct {
	filesys.FileSystem
	ctx     context.Context
	aliases yamldoc.AliasCounter
	// aliasErr is kept because kustomize treats some failed reads as missing files.
	aliasErr error
	// downloads holds the remote files by their local names, which are valid in any folder.
	downloads map[string]remoteFile
}

type remoteFile struct {
	// url has no credentials.
	url  string
	text []byte
}

func (k *kustomizeFS) CleanedAbs(path string) (filesys.ConfirmedDir, string, error) {
	name := filepath.Base(path)
	if _, isRemote := k.downloads[name]; isRemote {
		return filesys.ConfirmedDir(filepath.Dir(path)), name, nil
	}
	return k.FileSystem.CleanedAbs(path)
}

func (k *kustomizeFS) ReadFile(path string) (text []byte, err error) {
	if err := cmp.Or(k.aliasErr, k.ctx.Err()); err != nil {
		return nil, err
	}
	if remote, isRemote := k.downloads[filepath.Base(path)]; isRemote {
		path, text = remote.url, remote.text
	} else if text, err = k.FileSystem.ReadFile(path); err != nil {
		return nil, err
	}
	urls, err := k.inspect(path, text)
	if err != nil {
		k.aliasErr = err
		return nil, err
	}
	for _, url := range urls {
		if name, isFile := k.download(url.text); isFile {
			text = replaceFrom(text, url, name)
		}
	}
	return text, nil
}

// mention is a scalar that starts on a line of a file.
type mention struct {
	text string
	line int
}

// inspect counts the aliases of a file and of the inline YAML in it, and returns the URLs that they refer to.
func (k *kustomizeFS) inspect(file string, text []byte) (urls []mention, err error) {
	if err := k.aliases.Add(file, text); err != nil {
		return nil, err
	}
	isKustomization := slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(file))
	for offset, document := range yamldoc.ValidDocuments(text) {
		if !isKustomization && !configuresPlugin(document) {
			continue
		}
		for _, n := range references(document) {
			line := offset + n.Line
			if strings.HasPrefix(n.Value, "http://") || strings.HasPrefix(n.Value, "https://") {
				urls = append(urls, mention{n.Value, line})
				continue
			}
			inline, err := k.inspect("", []byte(n.Value))
			if err != nil {
				return nil, &yamldoc.AliasError{File: file, Line: line}
			}
			for _, url := range inline {
				urls = append(urls, mention{url.text, line})
			}
		}
	}
	return urls, nil
}

// download gets the YAML file at a URL, once, and returns its local name. Any other URL
// is left to kustomize, which clones it as a git repository or says what is wrong with it.
func (k *kustomizeFS) download(url string) (name string, isFile bool) {
	name = fmt.Sprintf("download-%x", sha256.Sum256([]byte(url)))
	if _, done := k.downloads[name]; done {
		return name, true
	}
	text, err := fetch.File(k.ctx, url, maxRemoteFile)
	if err != nil || !holdsYAML(text) {
		return "", false
	}
	k.downloads[name] = remoteFile{urlcred.Redact(url), text}
	return name, true
}

// withURLs replaces the local names of downloads in what kustomize has written.
func (k *kustomizeFS) withURLs(text string) string {
	for name, remote := range k.downloads {
		text = strings.ReplaceAll(text, name, remote.url)
	}
	return text
}

// holdsYAML tells a file of mappings or lists from the web page of a git repository.
func holdsYAML(text []byte) bool {
	if strings.HasPrefix(http.DetectContentType(text), "text/html") {
		return false
	}
	for _, document := range yamldoc.ValidDocuments(text) {
		if len(document.Content) > 0 && document.Content[0].Kind != yaml.ScalarNode {
			return true
		}
	}
	return false
}

// replaceFrom replaces the first occurrence of a scalar at or after its line.
func replaceFrom(text []byte, old mention, replacement string) []byte {
	lines := bytes.SplitAfterN(text, []byte("\n"), old.line)
	rest := &lines[len(lines)-1]
	*rest = bytes.Replace(*rest, []byte(old.text), []byte(replacement), 1)
	return bytes.Join(lines, nil)
}

func configuresPlugin(document *yaml.Node) bool {
	var head struct {
		APIVersion string `yaml:"apiVersion"`
	}
	return document.Decode(&head) == nil && head.APIVersion == konfig.BuiltinPluginApiVersion
}

// references lists the scalars that [referenceKeys] lead to.
func references(n *yaml.Node) (found []*yaml.Node) {
	n = yamldoc.Resolve(n)
	switch n.Kind {
	case yaml.ScalarNode:
		return []*yaml.Node{n}
	case yaml.MappingNode:
		entries, _ := (&yamldoc.Walker{KeepLast: true}).Entries(n) // kustomize reports a malformed mapping
		for _, e := range entries {
			if slices.Contains(referenceKeys, strings.ToLower(e.Key)) {
				found = append(found, references(e.Value)...)
			}
		}
	default:
		for _, item := range n.Content {
			found = append(found, references(item)...)
		}
	}
	return found
}
