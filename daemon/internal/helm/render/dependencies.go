package render

import (
	"bytes"
	"context"
	"reflect"
	"slices"
	"time"

	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

// maxAge is how long a render may wait for its turn. Templates can read the clock, as for a certificate that is valid from now.
const maxAge = 5 * time.Minute

// dependencies are all that a render has read and that can change while one package is deployed.
type dependencies struct {
	rendered     time.Time
	files        []spec.File
	values       spec.Values
	records      string
	capabilities *chartutil.Capabilities
	noLookups    bool
	ignoreAgent  bool
	lookups      *lookups
	// filled holds each text whose tokens were replaced, with a digest of the result.
	filled map[string]string
	// wasReady is the answer of [Request.IsReady], if that was asked.
	wasReady *bool
	// readsUnseen is set if the steps that were to come first can change it unseen: a post-renderer may read any file, and a template any host's address.
	readsUnseen bool
	// postRendered spares the post-renderer a second run if the templates give the same text again.
	postRendered postRendered
}

// postRendered is what a post-renderer made of the text with a digest.
type postRendered struct{ digest, output string }

func dependenciesOf(req Request, capabilities *chartutil.Capabilities) dependencies {
	return dependencies{
		rendered: time.Now(), files: req.Chart.Files, values: req.Chart.Values, records: req.History.Fingerprint(), capabilities: capabilities,
		noLookups: req.NoLookups, ignoreAgent: req.IgnoreAgent, lookups: &lookups{}, filled: map[string]string{},
		readsUnseen: req.Ahead && (req.Chart.PostRenderer != nil || req.Chart.Options.EnableDNS),
	}
}

// hasExpired reports whether something that cannot be checked may have moved.
func (d dependencies) hasExpired(req Request) bool {
	return time.Since(d.rendered) > maxAge || d.readsUnseen && !req.Ahead
}

// hasMoved reports whether a render with some dependencies could come out otherwise for a request. It asks the cluster last.
func (r *Renderer) hasMoved(ctx context.Context, was dependencies, req Request, capabilities *chartutil.Capabilities) bool {
	sameFile := func(a, b spec.File) bool { return a.Name == b.Name && bytes.Equal(a.Data, b.Data) }
	switch {
	case was.hasExpired(req),
		was.records != req.History.Fingerprint(),
		was.capabilities.KubeVersion != capabilities.KubeVersion,
		!slices.Equal(was.capabilities.APIVersions, capabilities.APIVersions),
		!slices.EqualFunc(was.files, req.Chart.Files, sameFile),
		!reflect.DeepEqual(was.values, req.Chart.Values),
		was.noLookups != req.NoLookups,
		was.ignoreAgent != req.IgnoreAgent:
		return true
	}
	for text, before := range was.filled {
		if now, err := req.Scope.Tokens(text); err != nil || events.Hash([]byte(now)) != before {
			return true
		}
	}
	return was.wasReady != nil && *was.wasReady != req.IsReady() || !was.lookups.stillHold(ctx, r.clients.Config, r.redactor)
}
