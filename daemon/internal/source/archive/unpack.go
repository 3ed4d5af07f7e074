package archive

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

// ImageIndex is the file that names a package's images.
const ImageIndex = "images/index.json"

const (
	definitionFile = "zarf.yaml"
	checksumsFile  = "checksums.txt"
	bundleFile     = "zarf.bundle.sig"
	legacyFile     = "zarf.yaml.sig"

	maxUnpacked = 32 << 30
	maxText     = 10 << 20
	maxEntries  = 100_000
)

var (
	errTooLarge = fmt.Errorf("the package is over the limit of %d GiB unpacked, apart from images", maxUnpacked>>30)

	// textFiles are read whole. Those that are true are written to disk too.
	textFiles = map[string]bool{
		definitionFile: true, "values.yaml": true, "values.schema.json": true, ImageIndex: true,
		checksumsFile: false, bundleFile: false, legacyFile: false,
	}
	// gitData matches what a push needs of a repository's folder, which also has a work tree.
	gitData = regexp.MustCompile(`^repos/[^/]+/\.git/(objects/|refs/|packed-refs$)`)
)

// contents is what is known of a package's files, by their paths.
type contents struct {
	files map[string]ocispec.Descriptor
	texts map[string][]byte
	// partial is set for a package in a bundle, which may lack the components that the bundle has not chosen, and their images.
	partial bool
	// omitted holds the files that such a package lists and lacks.
	omitted map[string]bool
}

// unpacker writes the files that a deploy needs to a folder.
type unpacker struct {
	contents
	root    *os.Root
	size    int64
	entries int
	// links holds the symbolic links of each component. Only those of the components that are deployed are made, and judged.
	links map[string][]link
}

// newUnpacker makes its folder. The caller closes its root.
func newUnpacker(dir string) (*unpacker, error) {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	found := contents{files: map[string]ocispec.Descriptor{}, texts: map[string][]byte{}, omitted: map[string]bool{}}
	return &unpacker{contents: found, root: root, links: map[string][]link{}}, err
}

// visit checks an entry, and stores it if a deploy needs it.
func (u *unpacker) visit(e entry) error {
	if err := u.checkEntry(e); err != nil || e.isDir() {
		return err
	}
	if u.has(e.path) {
		return errDuplicate
	}
	return u.store(e)
}

func (u *unpacker) hashed(path string, content ocispec.Descriptor) error {
	u.files[path] = content
	return nil
}

// checkEntry counts a file or a folder against the limit on entries, and refuses anything else.
func (u *unpacker) checkEntry(e entry) error { return cmp.Or(u.count(), e.checkType()) }

func (u *unpacker) count() error {
	u.entries++
	if u.entries > maxEntries {
		return fmt.Errorf("the package is over the limit of %d entries", maxEntries)
	}
	return nil
}

// addSize adds an entry to the unpacked size, and fails over the limit.
func (u *unpacker) addSize(e entry) error {
	if e.Size > maxUnpacked-u.size {
		return errTooLarge
	}
	u.size += e.Size
	return nil
}

// store writes a file to disk if a deploy needs it. It may leave the entry partly unread.
func (u *unpacker) store(e entry) (err error) {
	if onDisk, isText := textFiles[e.path]; isText {
		if u.texts[e.path], err = readText(e); err != nil || !onDisk {
			return err
		}
		e.Reader = bytes.NewReader(u.texts[e.path])
		return withoutPath(u.write(e.path, e))
	}
	if strings.HasPrefix(e.path, "images/") || strings.HasPrefix(strings.TrimPrefix(e.path, hclLayout), "blobs/") {
		return nil
	}
	if err := u.addSize(e); err != nil {
		return err
	}
	dir, file := path.Split(e.path)
	if name, isTar := strings.CutSuffix(file, ".tar"); isTar && dir == "components/" {
		return u.storeComponent(name, e)
	}
	return nil
}

func readText(e entry) ([]byte, error) {
	if e.Size > maxText {
		return nil, fmt.Errorf("it is over the limit of %d MiB", maxText>>20)
	}
	return io.ReadAll(e)
}

// storeComponent unpacks a component's tar, whose top folder has the component's name.
func (u *unpacker) storeComponent(name string, component entry) error {
	remaining := component.Size
	return walk(component, func(e entry) error {
		top, rest, _ := strings.Cut(e.path, "/")
		if top != name {
			return errEscapes
		}
		// Only a sparse file can be larger than the tar that holds it.
		remaining -= max(e.Size, 0)
		if remaining < 0 {
			return errors.New("it is larger than the tar file that holds it")
		}
		if kind, _, _ := strings.Cut(rest, "/"); kind == "repos" && !gitData.MatchString(rest) {
			return nil
		}
		if e.isSymlink() && rest != "" {
			u.links[name] = append(u.links[name], link{rest, e.Linkname})
			return u.count()
		}
		if err := u.checkEntry(e); err != nil {
			return err
		}
		return withoutPath(u.write(path.Join("components", e.path), e))
	})
}

func (u *unpacker) write(name string, e entry) error {
	if e.isDir() {
		return u.root.MkdirAll(name, 0o700)
	}
	if err := u.root.MkdirAll(path.Dir(name), 0o700); err != nil {
		return err
	}
	file, err := u.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, e.mode())
	if errors.Is(err, fs.ErrExist) {
		return errDuplicate
	} else if err != nil {
		return err
	}
	_, err = io.Copy(file, e)
	return cmp.Or(err, file.Close())
}
