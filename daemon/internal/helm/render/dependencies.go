package render

import (
	"bytes"
	"context"
	"reflect"
	"slices"

	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/decklog/decklog/daemon/spec"
)

// dependencies are all that a render has read and that can change while one package is deployed.
type dependencies struct {
	files        []spec.File
	values       spec.Values
	records      string
	capabilities *chartutil.Capabilities
	noLookups    bool
	lookups      *lookups
	// filled holds each text whose tokens were replaced, with the result.
	filled map[string]string
	// wasReady is the answer of [Request.IsReady], if that was asked.
	wasReady *bool
	// outlived is set if the steps that were to come first can change it unseen: a post-renderer may read any file, and a template any host's address.
	outlived bool
}

func dependenciesOf(req Request, capabilities *chartutil.Capabilities) dependencies {
	return dependencies{
		files: req.Chart.Files, values: req.Chart.Values, records: req.History.Fingerprint(), capabilities: capabilities,
		noLookups: req.NoLookups, lookups: &lookups{}, filled: map[string]string{},
		outlived: req.Ahead && (req.Chart.PostRenderer != nil || req.Chart.Options.EnableDNS),
	}
}

// hasMoved reports whether a render with some dependencies could come out otherwise for a request. It asks the cluster last.
func (r *Renderer) hasMoved(ctx context.Context, was dependencies, req Request, capabilities *chartutil.Capabilities) bool {
	sameFile := func(a, b spec.File) bool { return a.Name == b.Name && bytes.Equal(a.Data, b.Data) }
	switch {
	case was.outlived && !req.Ahead,
		was.records != req.History.Fingerprint(),
		was.capabilities.KubeVersion != capabilities.KubeVersion,
		!slices.Equal(was.capabilities.APIVersions, capabilities.APIVersions),
		!slices.EqualFunc(was.files, req.Chart.Files, sameFile),
		!reflect.DeepEqual(was.values, req.Chart.Values),
		was.noLookups != req.NoLookups:
		return true
	}
	for text, before := range was.filled {
		if now, err := req.Scope.Tokens(text); err != nil || now != before {
			return true
		}
	}
	return was.wasReady != nil && *was.wasReady != req.IsReady() || !was.lookups.stillHold(ctx, r.clients.Config, r.redactor)
}
