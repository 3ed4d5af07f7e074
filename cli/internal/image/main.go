// Image packs a static Linux binary of decklog as a container image, in a file that
// docker load, ctr import and crane push take. The same binary and certificate authorities always give the same image.
package main

import (
	"archive/tar"
	"bytes"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"runtime"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

const (
	user    = 65532
	program = "usr/local/bin/decklog"
)

func main() {
	log.SetFlags(0)
	tag := flag.String("tag", "decklog:dev", "the image's name")
	arch := flag.String("arch", runtime.GOARCH, "the binary's architecture")
	ca := flag.String("ca", os.Getenv("SSL_CERT_FILE"), "the certificate authorities that the image trusts (default this machine's)")
	flag.Parse()
	if flag.NArg() != 2 {
		log.Fatal("usage: image [-tag NAME] [-arch ARCH] [-ca FILE] BINARY FILE")
	}
	roots, err := readRoots(*ca)
	if err != nil {
		log.Fatal(err)
	}
	if err := pack(flag.Arg(0), flag.Arg(1), *tag, *arch, roots); err != nil {
		log.Fatal(err)
	}
}

func pack(binary, file, tag, arch string, roots []byte) error {
	reference, err := name.NewTag(tag)
	if err != nil {
		return err
	}
	files, err := rootFilesystem(binary, roots)
	if err != nil {
		return err
	}
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(files)), nil }, tarball.WithCompressedCaching)
	if err != nil {
		return err
	}
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: arch, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			Entrypoint: []string{"/" + program}, User: fmt.Sprintf("%d:%[1]d", user),
			Env: []string{"PATH=/usr/local/bin", "HOME=/var/lib/decklog", "DECKLOG_HOME=/var/lib/decklog/home"},
		},
	})
	if err != nil {
		return err
	}
	if image, err = mutate.AppendLayers(image, layer); err != nil {
		return err
	}
	return tarball.WriteToFile(file, reference, image)
}

// rootFilesystem returns a tar of the binary, and of the little that it needs around it.
func rootFilesystem(binary string, roots []byte) ([]byte, error) {
	content, err := os.ReadFile(binary)
	if err != nil {
		return nil, err
	}
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, entry := range []struct {
		tar.Header
		content []byte
	}{
		{tar.Header{Name: "etc/passwd", Mode: 0o644}, fmt.Appendf(nil, "decklog:x:%d:%[1]d::/var/lib/decklog:\n", user)},
		{tar.Header{Name: rootsFile, Mode: 0o644}, roots},
		{tar.Header{Name: "tmp/", Mode: 0o1777}, nil},
		{tar.Header{Name: program, Mode: 0o755}, content},
		{tar.Header{Name: "var/lib/decklog/", Mode: 0o700, Uid: user, Gid: user}, nil},
	} {
		entry.Size = int64(len(entry.content))
		if err := w.WriteHeader(&entry.Header); err != nil {
			return nil, err
		}
		if _, err := w.Write(entry.content); err != nil {
			return nil, err
		}
	}
	err = w.Close()
	return archive.Bytes(), err
}
