package stall

import (
	"io"
	"net/http"
)

// Guard returns a transport whose requests fail once the server has, for [Limit],
// taken no byte of a request, not answered, or sent no byte of its answer.
func Guard(next http.RoundTripper) http.RoundTripper { return guard{next} }

type guard struct{ next http.RoundTripper }

func (g guard) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx, w := Start(req.Context(), req.URL.Host+" to answer", Limit)
	req = req.WithContext(ctx)
	if req.Body != nil && req.Body != http.NoBody {
		req.Body = requestBody{req.Body, w}
	}
	resp, err := g.next.RoundTrip(req)
	if err != nil {
		defer w.Stop()
		return nil, w.Explain(err)
	}
	w.pause()
	resp.Body = responseBody{resp.Body, w}
	return resp, nil
}

// requestBody counts the time between reads, which is the server's.
type requestBody struct {
	io.ReadCloser
	watch *Watch
}

func (b requestBody) Read(p []byte) (int, error) {
	b.watch.pause()
	defer b.watch.Moved()
	return b.ReadCloser.Read(p)
}

// responseBody counts the time within a read.
type responseBody struct {
	io.ReadCloser
	watch *Watch
}

func (b responseBody) Read(p []byte) (int, error) {
	b.watch.Moved()
	defer b.watch.pause()
	n, err := b.ReadCloser.Read(p)
	return n, b.watch.Explain(err)
}

func (b responseBody) Close() error {
	defer b.watch.Stop()
	return b.ReadCloser.Close()
}

// Transport returns a transport whose answers, and each part of them that is read, count as movement.
// It is for work that also waits between its requests, where [Guard] does not see it.
func (w *Watch) Transport(next http.RoundTripper) http.RoundTripper { return reporter{next, w} }

type reporter struct {
	next  http.RoundTripper
	watch *Watch
}

func (r reporter) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := r.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	r.watch.Moved()
	resp.Body = struct {
		io.Reader
		io.Closer
	}{io.TeeReader(resp.Body, r.watch), resp.Body}
	return resp, nil
}
