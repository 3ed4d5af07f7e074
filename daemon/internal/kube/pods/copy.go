package pods

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/streaming/pkg/httpstream"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/action"
	"github.com/decklog/decklog/daemon/internal/fence"
	"github.com/decklog/decklog/daemon/internal/parallel"
	"github.com/decklog/decklog/daemon/internal/stall"
	"github.com/decklog/decklog/daemon/internal/symlink"
)

// container is a running container.
type container struct {
	clients *cluster.Clients
	fence   fence.Fence
	pod     *corev1.Pod
	name    string
}

// unpack has the container's tar write the entries that pack gives into a folder.
func (c container) unpack(ctx context.Context, dir string, compress bool, pack func(*tar.Writer) error) error {
	stream, out := io.Pipe()
	defer stream.Close()
	packed := make(chan error, 1)
	go func() {
		err := parallel.Safely(func() error { return writeTar(out, compress, pack) })
		packed <- err
		out.CloseWithError(err)
	}()
	command := []string{"tar", "-x", "-f", "-", "-C", dir}
	if compress {
		command = append(command, "-z")
	}
	if err := c.run(ctx, c.fence.Reader(ctx, stream), command...); err != nil {
		return err
	}
	// The container sees only the end of its input, which tar may take for a whole one.
	_ = stream.Close()
	if err := <-packed; !errors.Is(err, io.ErrClosedPipe) {
		return err
	}
	return nil
}

func writeTar(out io.Writer, compress bool, pack func(*tar.Writer) error) (err error) {
	if compress {
		zipped := gzip.NewWriter(out)
		defer func() { err = errors.Join(err, zipped.Close()) }()
		out = zipped
	}
	w := tar.NewWriter(out)
	if err := pack(w); err != nil {
		return err
	}
	return w.Close()
}

// packFiles packs a file, or what is in a folder. All can read them, whichever user the pod's containers run as.
func packFiles(w *tar.Writer, source string) error {
	return filepath.WalkDir(source, func(path string, entry fs.DirEntry, err error) error {
		name := strings.TrimPrefix(path, source+string(filepath.Separator))
		switch {
		case err != nil, path == source && entry.IsDir():
			return err
		case entry.IsDir():
			return w.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: name, Mode: 0o755})
		case path == source:
			name = entry.Name()
		case entry.Type() == fs.ModeSymlink:
			if target, ok := symlink.Inside(source, name); ok {
				return w.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: target, Mode: 0o777})
			}
		}
		return packFile(w, path, name)
	})
}

func packFile(w *tar.Writer, path, name string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	} else if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", name)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	header := &tar.Header{Name: name, Size: info.Size(), ModTime: info.ModTime(), Mode: 0o644}
	if info.Mode()&0o100 != 0 {
		header.Mode = 0o755
	}
	if err := w.WriteHeader(header); err != nil {
		return err
	}
	_, err = io.Copy(w, file)
	return err
}

// run runs a command without a shell. Its input may be nil.
func (c container) run(ctx context.Context, input io.Reader, command ...string) error {
	options := &corev1.PodExecOptions{Container: c.name, Command: command, Stdin: input != nil, Stderr: true}
	address := subresource(c.clients, c.pod, "exec").VersionedParams(options, scheme.ParameterCodec).URL()
	socket, socketErr := remotecommand.NewWebSocketExecutor(c.clients.Streaming, http.MethodGet, address.String())
	older, olderErr := remotecommand.NewSPDYExecutor(c.clients.Streaming, http.MethodPost, address)
	executor, err := remotecommand.NewFallbackExecutor(socket, older, httpstream.IsUpgradeFailure)
	if err := errors.Join(socketErr, olderErr, err); err != nil {
		return err
	}
	if err := c.fence(ctx); err != nil {
		return err
	}
	var said action.Buffer
	// Closing the connection may wait for a write that the container does not take.
	_, err = stall.Await(ctx, func() (struct{}, error) {
		return struct{}{}, executor.StreamWithContext(ctx, remotecommand.StreamOptions{Stdin: input, Stderr: &said})
	})
	if ctx.Err() != nil {
		return context.Cause(ctx)
	} else if err != nil {
		return fmt.Errorf("%s in container %s of pod %s/%s: %w %.500s", command[0], c.name, c.pod.Namespace, c.pod.Name, err, strings.TrimSpace(said.String()))
	}
	return nil
}
