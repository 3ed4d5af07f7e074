package e2e

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/stretchr/testify/require"
)

const crashpointPath = "/crashpoint/"

var uploadID = regexp.MustCompile(`/uploads/.+`)

// point is a place in a run of decklog: a request, or one side of an append.
type point struct {
	// what is such as "PUT /api/v1/..." or "before StepStarted".
	what string
	// nth counts, from 1, the points of a run that have the same what.
	nth int
}

func (p point) String() string { return fmt.Sprintf("%s #%d", p.what, p.nth) }

func (p point) is(prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(p.what, prefix) })
}

func (p point) isAppend() bool { return p.is("before ", "after ") }
func (p point) isChange() bool { return p.is("POST ", "PUT ", "PATCH ", "DELETE ") }

// isAPI reports whether a point is a request to the API server, and not to a registry or a git server.
func (p point) isAPI() bool { return strings.Contains(p.what, " /api") || p.is("GET /version") }

// pausedCall is the request of a process that has reached a point. The process waits until it gets a reply.
type pausedCall struct {
	http.ResponseWriter
	request *http.Request
	forward http.Handler
	process *process
}

// pass forwards the request and its reply. A change gets its answer even if the process is killed meanwhile:
// one that is cut off can take effect without the audit log saying so, and the checker goes by that.
// A change that outlives its process's recovery is the fault [lateWrite].
func (p pausedCall) pass() {
	ctx := p.request.Context()
	if p.request.Method != http.MethodGet {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), waitTimeout)
		defer cancel()
	}
	p.forward.ServeHTTP(p.ResponseWriter, p.request.WithContext(ctx))
}

// apply forwards the request, and returns a function that sends the reply to the process.
func (p pausedCall) apply() (answer func()) {
	recorded := httptest.NewRecorder()
	p.forward.ServeHTTP(recorded, p.request)
	return func() {
		maps.Copy(p.Header(), recorded.Header())
		p.WriteHeader(recorded.Code)
		_, _ = recorded.Body.WriteTo(p.ResponseWriter)
	}
}

// interceptor is a proxy that pauses a process at each API request and on each side of each append.
type interceptor struct {
	e   *env
	url string

	mu      sync.Mutex
	process *process
	passed  []point
	// handler, if set, is called at each point, and decides what becomes of the request.
	handler func(point, pausedCall)
}

// viaInterceptor points the kubeconfig at a new interceptor.
func (e *env) viaInterceptor() *interceptor {
	in := &interceptor{e: e}
	server, err := e.cluster.Proxy(in.serve)
	require.NoError(e, err)
	e.Cleanup(server.Close)
	require.NoError(e, server.WriteKubeconfig(e.kubeconfig))
	in.url = server.URL
	return in
}

// start runs the decklog that has crash points, and calls handler at each of its points.
func (in *interceptor) start(handler func(point, pausedCall), args ...string) *process {
	in.mu.Lock()
	defer in.mu.Unlock()
	watched := *in.e
	watched.vars = append(slices.Clone(in.e.vars), "DECKLOG_CRASHPOINTS="+in.url+strings.TrimSuffix(crashpointPath, "/"))
	p := watched.spawn(crashable, append(args, "--state-namespace", in.e.state)...)
	in.e.Cleanup(func() { p.stop(syscall.SIGKILL) })
	in.process, in.passed, in.handler = p, nil, handler
	return p
}

// detach removes the handler, and returns the points that it was called at.
func (in *interceptor) detach() []point {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.handler = nil
	return in.passed
}

func (in *interceptor) serve(w http.ResponseWriter, r *http.Request, forward http.Handler) {
	what := r.Method + " " + r.URL.Path
	if side, ok := strings.CutPrefix(r.URL.Path, crashpointPath); ok {
		what, forward = strings.Replace(side, "/", " ", 1), http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})
	} else if r.URL.Query().Has("watch") {
		what = "WATCH " + r.URL.Path
	} else if r.URL.Query().Has("dryRun") {
		what = "DRY " + what
	}
	at := point{uploadID.ReplaceAllString(strings.ReplaceAll(what, "/"+in.e.ns, "/NS"), "/uploads/ID"), 1}

	in.mu.Lock()
	handler, call := in.handler, pausedCall{w, r, forward, in.process}
	for slices.Contains(in.passed, at) {
		at.nth++
	}
	if handler != nil {
		in.passed = append(in.passed, at)
	}
	in.mu.Unlock()
	if handler == nil {
		call.pass()
	} else {
		handler(at, call)
	}
}

// at returns a handler that injects a fault at one point, and forwards all other requests.
func at(target point, inject func(pausedCall)) func(point, pausedCall) {
	return func(here point, p pausedCall) {
		if here == target {
			inject(p)
		} else {
			p.pass()
		}
	}
}
