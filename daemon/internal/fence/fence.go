// Package fence keeps a process that no longer owns a package from writing on its behalf.
//
// A registry, a git server or a container knows nothing of the Lease, so the writer has to ask
// for itself. Asking once is not enough: an upload can outlast the Lease, and so can a suspend.
package fence

import (
	"context"
	"io"
	"net/http"
)

// Fence returns nil if the package may be changed at this moment. It waits, until ctx
// ends, while that is in doubt. Any other error is final.
type Fence func(ctx context.Context) error

// Reader returns a reader that asks the fence before it hands on what it has read from r.
func (f Fence) Reader(ctx context.Context, r io.Reader) io.Reader { return reader{r, ctx, f} }

type reader struct {
	next  io.Reader
	ctx   context.Context
	fence Fence
}

func (r reader) Read(p []byte) (int, error) {
	n, err := r.next.Read(p)
	if n > 0 {
		if refusal := r.fence(r.ctx); refusal != nil {
			return 0, refusal
		}
	}
	return n, err
}

// Transport returns a transport that asks the fence before each request that may write, and
// again for each piece of its body, so that a write which is under way is never completed.
func (f Fence) Transport(next http.RoundTripper) http.RoundTripper { return transport{next, f} }

type readingKey struct{}

// Reading returns a context whose requests change nothing, whatever their method, and so pass every fence.
func Reading(ctx context.Context) context.Context { return context.WithValue(ctx, readingKey{}, true) }

type transport struct {
	next  http.RoundTripper
	fence Fence
}

func (t transport) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Method == http.MethodGet || req.Method == http.MethodHead || req.Context().Value(readingKey{}) != nil {
		return t.next.RoundTrip(req)
	}
	ctx, hasBody := req.Context(), req.Body != nil && req.Body != http.NoBody
	if err := t.fence(ctx); err != nil {
		if hasBody {
			_ = req.Body.Close()
		}
		return nil, err
	}
	if hasBody {
		req = req.WithContext(ctx)
		req.Body = body{t.fence.Reader(ctx, req.Body), req.Body}
		req.GetBody = nil // next would use it to send the body again, past the fence
	}
	return t.next.RoundTrip(req)
}

type body struct {
	io.Reader
	io.Closer
}
