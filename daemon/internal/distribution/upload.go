package distribution

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/registry/remote/auth"

	"github.com/decklog/decklog/daemon/internal/refusal"
)

// A blob that is too much for one request goes in chunks, which are held in memory. Each size that fails is followed by a quarter of it.
const (
	largestChunk  = 16 << 20
	smallestChunk = 256 << 10
	chunkDivisor  = 4
)

// PutBlob makes the repository have a blob. If from names a repository that has it, it is mounted
// from there. Otherwise, or if the registry does not mount it, its content is uploaded.
func (r Repository) PutBlob(ctx context.Context, blob ocispec.Descriptor, from string, content Content) error {
	var opened *session
	if from != "" {
		var err error
		opened, err = r.mount(ctx, blob, from)
		// A mount is optional, and registries refuse one with any status. Only a plea for a pause says nothing about it.
		if mounted := err == nil && opened == nil; mounted || refusal.Pause(err) > 0 || refusal.HasStatus(err, http.StatusTooManyRequests) {
			return err
		}
	}
	return r.upload(ctx, blob, content, opened)
}

// upload sends a blob in as few requests as the registry takes. It starts with the session that is open, if any is.
func (r Repository) upload(ctx context.Context, blob ocispec.Descriptor, content Content, opened *session) error {
	var tooMuch error
	for limit := r.client.chunkSize.Load(); ; opened = nil {
		if opened == nil {
			var err error
			if opened, err = r.startUpload(ctx); err != nil {
				return err
			}
		}
		size := blob.Size
		if limit > 0 {
			size = min(size, max(limit, opened.minChunk))
		}
		err := opened.send(ctx, blob, size, content)
		if err == nil {
			if size < blob.Size {
				r.client.chunkSize.Store(size)
			}
			return nil
		}
		if tooMuch != nil && refusal.HasStatus(err, http.StatusMethodNotAllowed, http.StatusNotImplemented) {
			return fmt.Errorf("%w; and it takes no blob in chunks", tooMuch)
		}
		if !isTooMuch(err) || size <= max(smallestChunk, opened.minChunk) {
			return err
		}
		tooMuch = err
		for limit = largestChunk; limit >= size; {
			limit /= chunkDivisor
		}
	}
}

// isTooMuch reports whether a smaller request may succeed: this one was over a limit, or has outlasted even a new token.
func isTooMuch(err error) bool {
	return lacksToken(err) || refusal.HasStatus(err, http.StatusRequestEntityTooLarge, http.StatusRequestedRangeNotSatisfiable)
}

// session is the upload of one blob, as the registry knows it.
type session struct {
	Repository
	// location takes the next request. It may be on another server, which gets no credentials.
	location *url.URL
	minChunk int64
}

// mount returns nil if the blob has been mounted. A registry may start an upload instead.
func (r Repository) mount(ctx context.Context, blob ocispec.Descriptor, from string) (*session, error) {
	req := r.request(r.client.Repository(from).allowing(ctx, auth.ActionPull), http.MethodPost, "blobs/uploads/")
	req.URL.RawQuery = url.Values{"mount": {blob.Digest.String()}, "from": {from}}.Encode()
	resp, err := r.client.do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusCreated {
		return nil, nil
	}
	return r.sessionAt(resp)
}

func (r Repository) startUpload(ctx context.Context) (*session, error) {
	resp, err := r.client.do(r.request(ctx, http.MethodPost, "blobs/uploads/"))
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	return r.sessionAt(resp)
}

func (r Repository) sessionAt(resp *http.Response) (*session, error) {
	location, err := r.client.locationIn(resp)
	if err != nil {
		return nil, err
	}
	minChunk, _ := strconv.ParseInt(resp.Header.Get("OCI-Chunk-Min-Length"), 10, 64) // most registries have no minimum
	return &session{Repository: r, location: location, minChunk: minChunk}, nil
}

// locationIn returns where an upload goes on. It never leaves TLS.
func (c *Client) locationIn(resp *http.Response) (*url.URL, error) {
	location, err := resp.Location()
	if err != nil {
		return nil, protocolErrorf("the server answered %d, and named no place for the upload", resp.StatusCode)
	}
	// A registry behind a proxy often knows neither the scheme nor the port under which it is reached.
	own := c.url("")
	portless := location.Port() == "" && location.Hostname() == own.Hostname()
	if location.Host == own.Host || portless {
		location.Scheme, location.Host = own.Scheme, own.Host
	}
	if own.Scheme == "https" && location.Scheme != "https" {
		return nil, protocolErrorf("the server wants the upload at %s://%s, without TLS", location.Scheme, location.Host)
	}
	return location, nil
}

// send sends a blob in requests of a size, and completes the upload.
func (s *session) send(ctx context.Context, blob ocispec.Descriptor, size int64, content Content) error {
	ctx = s.allowing(ctx, auth.ActionPull, auth.ActionPush)
	if size == blob.Size {
		return s.complete(ctx, blob, size, content)
	}
	whole, err := content()
	if err != nil {
		return err
	}
	defer whole.Close()
	for offset := int64(0); offset < blob.Size; offset += size {
		// The transport may still be reading the chunk before, so each has its own memory.
		chunk := make([]byte, min(size, blob.Size-offset))
		if _, err := io.ReadFull(whole, chunk); err != nil {
			return err
		}
		if err := s.sendChunk(ctx, offset, chunk); err != nil {
			return err
		}
	}
	return s.complete(ctx, blob, 0, nil)
}

func (s *session) sendChunk(ctx context.Context, offset int64, chunk []byte) error {
	req := newRequest(ctx, http.MethodPatch, s.location)
	req.Header.Set("Content-Range", fmt.Sprintf("%d-%d", offset, offset+int64(len(chunk))-1))
	resp, err := s.do(req, int64(len(chunk)), bytesOf(chunk))
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	s.location, err = s.client.locationIn(resp)
	return err
}

// complete sends what is left of a blob, and its digest.
func (s *session) complete(ctx context.Context, blob ocispec.Descriptor, size int64, rest Content) error {
	// The query may be signed, so it stays as it is written.
	target := *s.location
	if target.RawQuery != "" {
		target.RawQuery += "&"
	}
	target.RawQuery += "digest=" + url.QueryEscape(blob.Digest.String())
	resp, err := s.do(newRequest(ctx, http.MethodPut, &target), size, rest)
	if err != nil {
		return err
	}
	return resp.Body.Close()
}

func (s *session) do(req *http.Request, size int64, content Content) (*http.Response, error) {
	req.Header.Set("Content-Type", "application/octet-stream")
	if err := setBody(req, size, content); err != nil {
		return nil, err
	}
	resp, err := s.client.do(req)
	if refused := refusal.As(err); refused != nil && req.URL.Host != s.client.host {
		refused.Elsewhere = req.URL.Host
		refused.BadLogin = false
	}
	return resp, err
}
