package push

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/decklog/decklog/daemon/internal/parallel"
	"github.com/decklog/decklog/daemon/internal/refusal"
	"github.com/decklog/decklog/daemon/spec"
)

// sourceError is a failure to read what is to be pushed. It does not unwrap: the
// cause may be another registry's answer, which must not pass for that of the cluster's.
type sourceError struct{ cause error }

func (e sourceError) Error() string {
	return "cannot read it from the package: " + readable(e.cause).Error()
}

var (
	errDamaged = errors.New("a blob does not match its digest; publish the package again")
	errChanged = errors.New("the archive has been changed since it was verified; leave it alone until the deploy ends")
)

// outgoingBlob reads a blob from its package, as often as its upload needs.
type outgoingBlob struct {
	ocispec.Descriptor
	source spec.Blobs
	meter  *meter
	// unread is set if the blob has been opened ahead of its upload.
	unread io.ReadCloser
	// body is the reader that was handed out last.
	body *blobBody
}

// open returns the blob from its start. What has been sent of it before no longer counts.
func (b *outgoingBlob) open(ctx context.Context) (_ io.ReadCloser, err error) {
	if b.body != nil {
		_ = b.body.Close()
		b.body.meter.done.Add(-b.body.read.Swap(0))
	}
	opened := b.unread
	b.unread = nil
	if opened == nil {
		if opened, err = b.source.Fetch(ctx, b.Descriptor); err != nil {
			return nil, sourceError{err}
		}
	}
	b.body = &blobBody{content: opened, close: sync.OnceValue(opened.Close), meter: b.meter}
	if !b.source.Verified() { // otherwise the registry's own check is enough for what may have changed since
		b.body.content = b.checked(opened)
	}
	return b.body, nil
}

func (b *outgoingBlob) checked(content io.Reader) io.Reader {
	return &checkedBlob{content: content, left: b.Size, verifier: b.Digest.Verifier()}
}

// blame looks who is at fault if a registry has found the blob's content wrong.
func (b *outgoingBlob) blame(ctx context.Context, err error) error {
	if !refusal.HasStatus(err, http.StatusBadRequest) || b.body == nil || !b.source.Verified() {
		return err
	}
	content, readErr := b.open(ctx)
	if readErr == nil {
		_, readErr = io.Copy(io.Discard, b.checked(content))
	}
	if errors.Is(readErr, errDamaged) {
		return sourceError{errChanged}
	}
	return cmp.Or(readErr, err)
}

func (b *outgoingBlob) close() {
	if b.unread != nil {
		_ = b.unread.Close()
	}
	if b.body != nil {
		_ = b.body.Close()
	}
}

// blobBody is the body of an upload. It counts what has been read.
type blobBody struct {
	content io.Reader
	close   func() error
	meter   *meter
	read    atomic.Int64
}

// Read runs in a goroutine of the HTTP transport's, where a panic would end the process.
func (b *blobBody) Read(p []byte) (n int, err error) {
	err = parallel.Safely(func() (err error) {
		n, err = b.content.Read(p)
		return err
	})
	b.read.Add(int64(n))
	b.meter.done.Add(int64(n))
	if err != nil && err != io.EOF { //nolint:errorlint // a reader's end is never wrapped
		err = sourceError{err}
	}
	return n, err
}

func (b *blobBody) Close() error { return b.close() }

// checkedBlob holds back the end of a blob unless all of it has the right digest, so no registry can complete a wrong one.
type checkedBlob struct {
	content  io.Reader
	left     int64
	verifier digest.Verifier
}

func (c *checkedBlob) Read(p []byte) (int, error) {
	if c.left == 0 {
		return 0, io.EOF
	}
	n, err := c.content.Read(p[:min(int64(len(p)), c.left)])
	_, _ = c.verifier.Write(p[:n]) // a hash takes every write
	if whole := int64(n) == c.left; whole && !c.verifier.Verified() || !whole && errors.Is(err, io.EOF) {
		return 0, errDamaged
	}
	c.left -= int64(n)
	return n, err
}
