package distribution

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/decklog/decklog/daemon/internal/refusal"
)

// maxFruitless is how many connections in a row may bring no new byte of a blob.
const maxFruitless = 3

func (r Repository) blobRequest(ctx context.Context, method string, blob ocispec.Descriptor) *http.Request {
	req := r.request(ctx, method, "blobs/"+blob.Digest.String())
	req.Header.Set("Accept-Encoding", "identity") // or else the transport would unzip a layer that is labelled as gzip
	return req
}

// BlobState is what a repository has of a blob.
type BlobState int

// The states of a blob.
const (
	Absent BlobState = iota
	// Damaged is for one that the registry lists, and does not have whole.
	Damaged
	Whole
)

// LookForBlob asks whether the repository has a blob at its full size. With readBack it also reads the last
// byte, since a registry may answer from a cache or a database, long after its storage has lost the blob.
func (r Repository) LookForBlob(ctx context.Context, blob ocispec.Descriptor, readBack bool) (BlobState, error) {
	resp, err := r.client.look(r.blobRequest(ctx, http.MethodHead, blob))
	if IsNotFound(err) {
		return Absent, nil
	} else if err != nil {
		return Absent, err
	}
	_ = resp.Body.Close()
	switch {
	case resp.ContentLength > 0 && resp.ContentLength != blob.Size:
		return Damaged, nil
	case blob.Size == 0:
		return Whole, nil
	case readBack:
		return r.readByte(ctx, blob, blob.Size-1)
	case resp.ContentLength == 0: // some proxies answer every HEAD so
		return r.readByte(ctx, blob, 0)
	}
	return Whole, nil
}

// readByte judges a blob that the registry lists by one of its bytes.
func (r Repository) readByte(ctx context.Context, blob ocispec.Descriptor, offset int64) (BlobState, error) {
	body, err := r.openAt(ctx, blob, offset)
	if err == nil {
		defer body.Close()
		_, err = io.CopyN(io.Discard, body, 1)
	}
	cut := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, errWrongSize)
	switch {
	case cut, refusal.HasStatus(err, http.StatusNotFound, http.StatusRequestedRangeNotSatisfiable, http.StatusInternalServerError):
		return Damaged, nil
	case err != nil:
		return Absent, err
	}
	return Whole, nil
}

const errWrongSize = ProtocolError("size mismatch: the server's blob is not as long as its manifest says")

// openAt returns a blob from an offset on, whether or not the registry serves ranges.
func (r Repository) openAt(ctx context.Context, blob ocispec.Descriptor, offset int64) (io.ReadCloser, error) {
	req := r.blobRequest(ctx, http.MethodGet, blob)
	if offset > 0 {
		req.Header.Set("Range", fmt.Sprintf("bytes=%d-", offset))
	}
	resp, err := r.client.do(req)
	if err != nil {
		return nil, err
	}
	switch served := resp.Header.Get("Content-Range"); {
	case resp.StatusCode == http.StatusPartialContent:
		if !strings.HasPrefix(served, fmt.Sprintf("bytes %d-", offset)) {
			err = protocolErrorf("the server was asked for a blob from byte %d on, and has sent %.80q", offset, served)
		}
	case resp.ContentLength >= 0 && resp.ContentLength != blob.Size:
		err = errWrongSize
	default:
		_, err = io.CopyN(io.Discard, resp.Body, offset)
	}
	if err != nil {
		_ = resp.Body.Close()
		return nil, err
	}
	return resp.Body, nil
}

// OpenBlob returns a blob's content, which the caller checks against its digest. A download that is cut goes on where it was.
func (r Repository) OpenBlob(ctx context.Context, blob ocispec.Descriptor) (io.ReadCloser, error) {
	ctx, cancel := context.WithCancel(ctx)
	body, err := r.openAt(ctx, blob, 0)
	if err != nil {
		cancel()
		return nil, err
	}
	return &download{body: body, cancel: cancel, openAt: func(offset int64) (io.ReadCloser, error) { return r.openAt(ctx, blob, offset) }}, nil
}

// download reads a blob over as many connections as it takes. As the body of a request, it may be closed during a read.
type download struct {
	openAt func(offset int64) (io.ReadCloser, error)
	cancel context.CancelFunc

	mu        sync.Mutex
	body      io.ReadCloser
	offset    int64
	fruitless int
}

func (d *download) Read(p []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for {
		n, err := d.body.Read(p)
		d.offset += int64(n)
		switch {
		case err == nil, errors.Is(err, io.EOF):
			d.fruitless = 0
			return n, err
		case n > 0: // the next read meets the error again
			d.fruitless = 0
			return n, nil
		case d.fruitless == maxFruitless:
			return 0, fmt.Errorf("the download is cut again and again: %w", err)
		}
		d.fruitless++
		_ = d.body.Close()
		rest, err := d.openAt(d.offset)
		if err != nil {
			return 0, fmt.Errorf("the download was cut, and cannot go on: %w", err)
		}
		d.body = rest
	}
}

func (d *download) Close() error {
	d.cancel()
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.body.Close()
}
