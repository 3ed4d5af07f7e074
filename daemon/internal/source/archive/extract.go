package archive

import (
	"archive/tar"
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// Extract writes one member of an archive, a file or a folder, to target, which
// must not exist. The archive is a zip file or a tar file: plain, gzip or zstd.
func Extract(ctx context.Context, file, member, target string) error {
	root, err := os.OpenRoot(filepath.Dir(target))
	if err != nil {
		return err
	}
	defer root.Close()

	u, member := unpacker{root: root}, path.Clean(member)
	var links []link
	err = walkAny(ctx, file, func(e entry) error {
		rest, inside := strings.CutPrefix(e.path+"/", member+"/")
		if !inside {
			return nil
		}
		if e.isSymlink() {
			if rest == "" {
				return fmt.Errorf("it is a link to %.200q; name what it stands for", e.Linkname)
			}
			links = append(links, link{path.Clean(rest), e.Linkname})
			return u.count()
		}
		if err := errors.Join(u.checkEntry(e), u.addSize(e)); err != nil {
			return err
		}
		return withoutPath(u.write(path.Join(filepath.Base(target), rest), e))
	})
	switch {
	case err != nil:
		return err
	case u.entries == 0:
		return errors.New("the archive has no such entry")
	}
	return makeLinks(target, links)
}

// walkAny visits the entries of a zip file, or of a tar file that may be compressed.
func walkAny(ctx context.Context, name string, visit func(entry) error) error {
	if zipped, err := zip.OpenReader(name); err == nil {
		defer zipped.Close()
		return walkZip(ctx, zipped.File, visit)
	}
	file, err := openRegular(name)
	if err != nil {
		return withoutPath(err)
	}
	defer file.Close()

	stream, err := decompressAny(file)
	if err != nil {
		return err
	}
	defer stream.Close()
	return walk(contextReader{ctx, stream}, visit)
}

func walkZip(ctx context.Context, files []*zip.File, visit func(entry) error) error {
	for _, file := range files {
		name, err := localPath(file.Name)
		if err != nil {
			return err
		}
		header, err := tar.FileInfoHeader(file.FileInfo(), "")
		if err != nil {
			return err
		}
		content, err := file.Open()
		if err != nil {
			return err
		}
		e := entry{contextReader{ctx, content}, header, name}
		if e.isSymlink() { // a zip file has the target as the content
			var target []byte
			target, err = io.ReadAll(io.LimitReader(e, maxNameLength))
			e.Linkname = string(target)
		}
		if err == nil {
			err = visit(e)
		}
		if err := errors.Join(err, content.Close()); err != nil {
			return err
		}
	}
	return nil
}
