package bundle

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/load"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

func endedWith(outcome events.Outcome) operation.Result {
	return operation.Result{Operation: &projector.Operation{End: &events.OperationFinished{Outcome: outcome}}}
}

func TestMembersAreTakenInTurnUntilOneFails(t *testing.T) {
	work := func(result *Result) {
		switch result.Member.Name {
		case "succeeds":
			result.record(nil, endedWith(events.Succeeded))
		case "fails":
			result.record(nil, endedWith(events.Failed))
		case "refused":
			result.record(refusef("bad value"))
		case "open":
			result.record(operation.ErrLeftOpen, endedWith(events.Succeeded))
		}
	}
	const notReached = "the bundle stopped before it"
	for members, want := range map[string]struct {
		// results has a member's reason to be skipped, or else whether it failed and its number of operations.
		results []string
		err     string
		refused bool
	}{
		"succeeds skipped succeeds": {results: []string{"false 1", "as asked", "false 1"}},
		"fails skipped succeeds":    {results: []string{"true 1", "as asked", notReached}},
		"skipped refused succeeds":  {err: "bad value", refused: true},
		"succeeds refused succeeds": {results: []string{"false 1", "true 0", notReached}, err: "bad value"},
		"open succeeds":             {results: []string{"true 0", notReached}, err: operation.ErrLeftOpen.Error()},
	} {
		t.Run(members, func(t *testing.T) {
			var all []*load.Member
			skipped := skipReasons{}
			for name := range strings.FieldsSeq(members) {
				m := &load.Member{Name: name}
				all = append(all, m)
				if name == "skipped" {
					skipped[m] = "as asked"
				}
			}
			results, err := inTurn(all, skipped, work)
			var got []string
			for _, result := range results {
				got = append(got, cmp.Or(result.Skipped, fmt.Sprint(result.Failed(), len(result.Operations))))
			}
			assert.Equal(t, want.results, got)
			assert.Equal(t, want.refused, errors.Is(err, operation.ErrInput))
			if want.err == "" {
				assert.NoError(t, err)
			} else {
				assert.EqualError(t, err, want.err)
			}
		})
	}
}

func TestAMembersTimeoutCountsUnlessItIsOverridden(t *testing.T) {
	for name, tt := range map[string]struct {
		own      time.Duration
		override bool
		want     time.Duration
	}{
		"its own":    {time.Second, false, time.Second},
		"none":       {0, false, time.Minute},
		"overridden": {time.Second, true, time.Minute},
	} {
		run := Run{Request: operation.Request{Site: &operation.Site{ID: "c"}}, OverrideTimeouts: tt.override}
		run.Request.Policy.Timeout = events.Duration(time.Minute)
		req := run.requestFor(&load.Member{Name: "shop", Namespace: "ns", Timeout: tt.own})
		assert.Equal(t, events.Duration(tt.want), req.Policy.Timeout, name)
		assert.Equal(t, events.Key{Cluster: "c", StateNamespace: "zarf", Package: "shop", Override: "ns"}, req.Key, name)
	}
}

func TestAnInitPackageIsSkippedOrStopsTheBundle(t *testing.T) {
	for _, tt := range []struct {
		initialized, connected bool
		want                   string
	}{
		{true, false, "which has been run"},
		{true, true, "which has been run"},
		{false, true, "which a connected deploy does without"},
	} {
		why, err := skipInit(&load.Member{Name: "init"}, tt.initialized, tt.connected)
		require.NoError(t, err)
		assert.Contains(t, why, tt.want)
	}
	_, err := skipInit(&load.Member{Name: "init"}, false, false)
	assert.ErrorIs(t, err, operation.ErrInput)
}

func TestAResumeSkipsOnlyTheSameBuildWhenItIsReady(t *testing.T) {
	for name, tt := range map[string]struct {
		phase           events.Phase
		version, digest string
		open            bool
		want            string
	}{
		"the same build":      {events.PhaseReady, "1.0", "a", false, "it is Ready at version 1.0"},
		"no digest on record": {events.PhaseReady, "1.0", "", false, "it is Ready at version 1.0"},
		"another build":       {events.PhaseReady, "1.0", "b", false, ""},
		"another version":     {events.PhaseReady, "0.9", "a", false, ""},
		"failed":              {events.PhaseFailed, "1.0", "a", false, ""},
		"an open operation":   {events.PhaseReady, "1.0", "a", true, ""},
	} {
		p := &projector.Package{Record: events.Record{Phase: tt.phase}}
		p.Definition.Version, p.Definition.Digest = tt.version, tt.digest
		if tt.open {
			p.Operation = &projector.Operation{}
		}
		assert.Equal(t, tt.want, skipResumed(&load.Member{Version: "1.0", Digest: "a"}, p), name)
	}
}

func TestARemovalLeavesWhatIsNotTheBundles(t *testing.T) {
	for name, tt := range map[string]struct {
		phase      events.Phase
		kind, from string
		want       string
	}{
		"from this bundle":    {events.PhaseReady, "ZarfPackageConfig", "core", ""},
		"deployed by itself":  {events.PhaseFailed, "ZarfPackageConfig", "", ""},
		"removed":             {events.PhaseRemoved, "ZarfPackageConfig", "core", notDeployed},
		"an init package":     {events.PhaseReady, "ZarfInitConfig", "core", "it is for `zarf init`, which `zarf destroy` undoes"},
		"from another bundle": {events.PhaseReady, "ZarfPackageConfig", "edge", "it was last deployed from the bundle " + events.Bundle{Name: "edge"}.String()},
	} {
		p := &projector.Package{Record: events.Record{Phase: tt.phase}}
		p.Definition.Package = map[string]json.RawMessage{"kind": json.RawMessage(strconv.Quote(tt.kind))}
		assert.Equal(t, tt.want, skipRemoval(p, events.Bundle{Name: tt.from}, "core"), name)
	}
}
