package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/stretchr/testify/require"
)

const crashpointPath = "/crashpoint/"

// point is a place in a run of decklog: a request, or one side of an append.
type point struct {
	// what is such as "PUT /api/v1/..." or "before StepStarted".
	what string
	// nth tells apart those that are alike.
	nth int
}

func (p point) String() string { return fmt.Sprintf("%s #%d", p.what, p.nth) }

func (p point) is(prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(p.what, prefix) })
}

func (p point) isAppend() bool { return p.is("before ", "after ") }
func (p point) isChange() bool { return p.is("POST ", "PUT ", "PATCH ", "DELETE ") }

// passage is a process at a point. It goes on once it has an answer.
type passage struct {
	http.ResponseWriter
	request *http.Request
	forward http.Handler
	process *process
}

// pass lets it through.
func (p passage) pass() { p.forward.ServeHTTP(p.ResponseWriter, p.request) }

// apply has the request carried out, and returns what would pass on the answer.
func (p passage) apply() (answer func()) {
	held := httptest.NewRecorder()
	p.forward.ServeHTTP(held, p.request)
	return func() {
		maps.Copy(p.Header(), held.Header())
		p.WriteHeader(held.Code)
		_, _ = held.Body.WriteTo(p.ResponseWriter)
	}
}

// gate is a proxy that a process must pass at each of its points.
type gate struct {
	e   *env
	url string

	mu      sync.Mutex
	process *process
	passed  []point
	// keeper, if set, deals with each point.
	keeper func(point, passage)
}

// viaGate points the kubeconfig at a new gate.
func (e *env) viaGate() *gate {
	g := &gate{e: e}
	server, err := e.cluster.Proxy(g.serve)
	require.NoError(e, err)
	e.Cleanup(server.Close)
	require.NoError(e, server.WriteKubeconfig(e.kubeconfig))
	g.url = server.URL
	return g
}

// start runs decklog, and hands each of its points to a keeper.
func (g *gate) start(keeper func(point, passage), args ...string) *process {
	g.mu.Lock()
	defer g.mu.Unlock()
	watched := *g.e
	watched.vars = append(slices.Clone(g.e.vars), "DECKLOG_CRASHPOINTS="+g.url+strings.TrimSuffix(crashpointPath, "/"))
	p := watched.spawn(crashable, append(args, "--state-namespace", g.e.state)...)
	g.e.Cleanup(func() { p.stop(syscall.SIGKILL) })
	g.process, g.passed, g.keeper = p, nil, keeper
	return p
}

// open dismisses the keeper, and returns the points that were reached under it.
func (g *gate) open() []point {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.keeper = nil
	return g.passed
}

func (g *gate) serve(w http.ResponseWriter, r *http.Request, forward http.Handler) {
	what := r.Method + " " + r.URL.Path
	if side, ok := strings.CutPrefix(r.URL.Path, crashpointPath); ok {
		what, forward = strings.Replace(side, "/", " ", 1), http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})
	} else if r.URL.Query().Has("watch") {
		what = "WATCH " + r.URL.Path
	} else if r.URL.Query().Has("dryRun") {
		what = "DRY " + what
	}
	at := point{strings.ReplaceAll(what, "/"+g.e.ns, "/NS"), 1}

	g.mu.Lock()
	keeper, through := g.keeper, passage{w, r, forward, g.process}
	for slices.Contains(g.passed, at) {
		at.nth++
	}
	if keeper != nil {
		g.passed = append(g.passed, at)
	}
	g.mu.Unlock()
	if keeper == nil {
		through.pass()
	} else {
		keeper(at, through)
	}
}

// at returns a keeper that strikes at one point, and lets all others pass.
func at(target point, strike func(passage)) func(point, passage) {
	return func(here point, p passage) {
		if here == target {
			strike(p)
		} else {
			p.pass()
		}
	}
}
