package content

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/decklog/decklog/daemon/internal/source/archive"
	"github.com/decklog/decklog/daemon/internal/source/diag"
	"github.com/decklog/decklog/daemon/internal/source/fetch"
	"github.com/decklog/decklog/daemon/internal/source/localfile"
	"github.com/decklog/decklog/daemon/internal/source/zarfyaml"
	"github.com/decklog/decklog/daemon/internal/symlink"
	"github.com/decklog/decklog/daemon/scope"
)

const (
	maxDownload = 2 << 30
	tempToken   = "###ZARF_TEMP###"
)

// readHostFiles gets and checks a component's files, and returns the function that writes them to their targets.
func readHostFiles(ctx context.Context, store Store, inv *Inventory, c zarfyaml.Component) (func(*scope.Scope) error, error) {
	if len(c.Files) == 0 {
		return nil, nil
	}
	placements := make([]placement, len(c.Files))
	for i, f := range c.Files {
		source, err := getHostFile(ctx, store, c.Name, i, f)
		if err != nil {
			return nil, err
		}
		if err := checkHostFile(inv.Digest, source, f); err != nil {
			return nil, err
		}
		f.Target, err = expandTarget(store, f.Target)
		if err != nil {
			return nil, f.At("target").Errorf("cannot find the target's folder: %w; write the path out", err)
		}
		placements[i] = placement{from: source, HostFile: f}
	}
	inv.placements = append(inv.placements, placements...)
	return func(s *scope.Scope) error {
		for _, p := range placements {
			if err := p.place(s); err != nil {
				return fmt.Errorf("file %s: %w", p.Target, err)
			}
		}
		return nil
	}, nil
}

// getHostFile returns the path of a file or folder, once it is downloaded and extracted.
func getHostFile(ctx context.Context, store Store, component string, index int, f zarfyaml.HostFile) (string, error) {
	source := store.locate(component, f.Source, path.Join("files", strconv.Itoa(index), filepath.Base(f.Target)))
	inPlace := !zarfyaml.IsURL(source) && f.ExtractPath == ""
	if store.Built || inPlace && !store.Volatile {
		return source, nil
	}
	if inPlace {
		return keepCopy(store, source, f.At("source"))
	}
	dir, err := store.Temp.NewFolder("source-")
	if err != nil {
		return "", f.Errorf("%w", err)
	}
	if zarfyaml.IsURL(source) {
		d := parseDownload(source)
		source = filepath.Join(dir, "download")
		if err := fetch.Save(ctx, d.url, source, maxDownload); err != nil {
			return "", f.At("source").Errorf("cannot download %w; check the URL", err)
		}
		if err := d.verifyFile(source, f.At("source")); err != nil {
			return "", err
		}
	}
	if f.ExtractPath == "" {
		return source, nil
	}
	member := filepath.Join(dir, "member")
	if err := archive.Extract(ctx, source, f.ExtractPath, member); err != nil {
		return "", f.At("extractPath").Errorf("cannot extract %s: %w; check the path, or %s", f.ExtractPath, err, zarfyaml.UseArchive)
	}
	return member, nil
}

// keepCopy copies a file or a folder, which a later onCreate action may change or delete.
func keepCopy(store Store, source string, at diag.Position) (string, error) {
	dir, err := store.Temp.NewFolder("source-")
	if err != nil {
		return "", at.Errorf("%w", err)
	}
	kept := filepath.Join(dir, filepath.Base(source))
	if err := copyFiles(source, kept); err != nil {
		return "", localfile.ReadError(source, at, err)
	}
	return kept, nil
}

// checkHostFile reads all of a file or folder into the digest, and checks its shasum.
func checkHostFile(digest Digest, source string, f zarfyaml.HostFile) error {
	hash := sha256.New()
	err := walkEntries(source, func(e hostEntry) error {
		_, err := io.WriteString(hash, e.link)
		if e.file != nil {
			_, err = io.Copy(hash, e.file)
		}
		return err
	})
	if err != nil {
		return localfile.ReadError(source, f.At("source"), err)
	}
	if sum := fmt.Sprintf("%x", hash.Sum(nil)); f.Shasum != "" && !strings.EqualFold(sum, f.Shasum) {
		return f.At("shasum").Errorf("the file's SHA-256 is %s, which is not its shasum; get the right file, or correct the shasum", sum)
	}
	digest.Add(f.Target, hash.Sum(nil))
	return nil
}

func expandTarget(store Store, target string) (string, error) {
	if strings.Contains(target, tempToken) {
		dir, err := store.Temp.Path()
		return strings.ReplaceAll(target, tempToken, dir), err
	}
	if target == "~" || strings.HasPrefix(target, "~/") {
		home, err := os.UserHomeDir()
		return home + target[1:], err
	}
	return target, nil
}

// copyFiles copies a file, or the files under a folder.
func copyFiles(from, to string) error {
	if info, err := os.Stat(from); err == nil && info.IsDir() {
		if err := os.Mkdir(to, 0o700); err != nil {
			return err
		}
	}
	return walkEntries(from, func(e hostEntry) error {
		if e.link != "" {
			return replaceLink(to+e.name, e.link)
		}
		return replaceFile(to+e.name, e.file, 0o600|e.info.Mode()&0o100)
	})
}

// hostEntry is an open file, or a symbolic link.
type hostEntry struct {
	// name is its path below the root, with a leading slash. That of the root is empty.
	name string
	file *os.File
	info fs.FileInfo
	// link is the target, if it is a link.
	link string
}

// walkEntries visits a file, or each file under a folder. A link that stays inside the folder
// is visited as a link. Any other would break in a copy, so it counts as the file that it leads to.
func walkEntries(root string, visit func(hostEntry) error) error {
	root, err := filepath.EvalSymlinks(root)
	if err != nil {
		return err
	}
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		name := strings.TrimPrefix(path, root)
		if entry.Type() == fs.ModeSymlink {
			if target, ok := symlink.Inside(root, "."+name); ok {
				return visit(hostEntry{name: name, link: target})
			}
		}
		info, err := os.Stat(path)
		switch {
		case err != nil && entry.Type() == fs.ModeSymlink:
			return fmt.Errorf("its link %s leads out of the folder to nothing, or in a circle", strings.TrimPrefix(name, "/"))
		case err != nil:
			return err
		case !info.Mode().IsRegular():
			return errors.New(path + " is not a regular file")
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		return visit(hostEntry{name: name, file: file, info: info})
	})
}

// walkFiles is [walkEntries] without the links, whose content it visits under its own name.
func walkFiles(root string, visit func(name string, file *os.File, info fs.FileInfo) error) error {
	return walkEntries(root, func(e hostEntry) error {
		if e.link != "" {
			return nil
		}
		return visit(e.name, e.file, e.info)
	})
}
