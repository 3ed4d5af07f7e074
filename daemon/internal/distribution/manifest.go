package distribution

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"mime"
	"net/http"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

const (
	maxManifest = 4 << 20
	// digestHeader is optional, and its algorithm is the registry's choice.
	digestHeader = "Docker-Content-Digest"

	manifestTypes = ocispec.MediaTypeImageManifest + ", " + ocispec.MediaTypeImageIndex +
		", application/vnd.docker.distribution.manifest.v2+json, application/vnd.docker.distribution.manifest.list.v2+json" +
		", application/vnd.oci.artifact.manifest.v1+json"
)

// Manifest is a manifest or an index.
type Manifest struct {
	MediaType string
	Digest    digest.Digest
	Text      []byte
}

func (r Repository) manifestRequest(ctx context.Context, method, reference string) *http.Request {
	req := r.request(ctx, method, "manifests/"+reference)
	req.Header.Set("Accept", manifestTypes)
	return req
}

// Resolve returns the digest that a tag or a digest stands for, or "" if the repository does not have it.
func (r Repository) Resolve(ctx context.Context, reference string) (digest.Digest, error) {
	resp, err := r.client.look(r.manifestRequest(ctx, http.MethodHead, reference))
	if IsNotFound(err) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	_ = resp.Body.Close()
	if pinned, err := digest.Parse(reference); err == nil {
		return pinned, nil
	}
	if told, err := digest.Parse(resp.Header.Get(digestHeader)); err == nil && told.Algorithm() == digest.Canonical {
		return told, nil
	}
	m, err := r.Manifest(ctx, reference)
	return m.Digest, err
}

// Manifest returns the manifest that a tag or a digest stands for. It is checked against a digest.
func (r Repository) Manifest(ctx context.Context, reference string) (Manifest, error) {
	resp, err := r.client.do(r.manifestRequest(ctx, http.MethodGet, reference))
	if err != nil {
		return Manifest{}, err
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(io.LimitReader(resp.Body, maxManifest+1))
	if err != nil {
		return Manifest{}, err
	} else if len(text) > maxManifest {
		return Manifest{}, protocolErrorf("the manifest is over the limit of %d MiB", maxManifest>>20)
	}

	var own struct{ MediaType string }
	if json.Unmarshal(text, &own) != nil {
		return Manifest{}, protocolErrorf("the server's answer is no manifest, but %q", resp.Header.Get("Content-Type"))
	}
	served, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
	m := Manifest{MediaType: cmp.Or(own.MediaType, served), Digest: digest.FromBytes(text), Text: text}
	for _, claim := range []string{resp.Header.Get(digestHeader), reference} {
		if claimed, err := digest.Parse(claim); err == nil && claimed.Algorithm().FromBytes(text) != claimed {
			return Manifest{}, protocolErrorf("digest mismatch: the manifest that the server has sent is not %s", claimed)
		}
	}
	return m, nil
}

// PutManifest stores a manifest under a tag, or under its digest.
func (r Repository) PutManifest(ctx context.Context, reference string, m Manifest) error {
	req := r.request(ctx, http.MethodPut, "manifests/"+reference)
	req.Header.Set("Content-Type", m.MediaType)
	if err := setBody(req, int64(len(m.Text)), bytesOf(m.Text)); err != nil {
		return err
	}
	resp, err := r.client.do(req)
	if err != nil {
		return err
	}
	_ = resp.Body.Close()
	if stored, err := digest.Parse(resp.Header.Get(digestHeader)); err == nil && stored.Algorithm().FromBytes(m.Text) != stored {
		return protocolErrorf("the server has changed the manifest %s, and stored it as %s", m.Digest, stored)
	}
	return nil
}

// Content opens something from its start. Calling it again ends the use of the reader that it returned before.
type Content func() (io.ReadCloser, error)

func bytesOf(data []byte) Content {
	return func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil }
}

// setBody gives a request a body that can be sent again, as it must be after a redirect or with a new token.
func setBody(req *http.Request, size int64, content Content) (err error) {
	if size == 0 {
		return nil
	}
	req.ContentLength = size
	req.GetBody = content
	req.Body, err = content()
	return err
}
