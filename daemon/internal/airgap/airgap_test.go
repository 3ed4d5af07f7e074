package airgap

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/daemon/internal/airgap/zarfcluster"
	"github.com/decklog/decklog/daemon/internal/airgap/zarfstate"
	"github.com/decklog/decklog/daemon/internal/badinput"
	"github.com/decklog/decklog/daemon/internal/helm"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

func TestDecide(t *testing.T) {
	var (
		plain       = &spec.Package{}
		yolo        = &spec.Package{AlwaysConnected: true}
		source      = &spec.Package{Mirrored: true}
		built       = &spec.Package{Mirrored: true, Built: &spec.Built{}, Components: []spec.Component{{Images: []spec.Image{{Name: "app:1"}}}}}
		initialized = &zarfcluster.Cluster{State: &zarfstate.State{}}
		withAgent   = &zarfcluster.Cluster{State: &zarfstate.State{}}
		mangled     = &zarfcluster.Cluster{Unreadable: errors.New("the state is mangled")}

		connected = Mode{Connectivity: events.Connected}
		bypassing = Mode{Connectivity: events.Connected, AirGap: helm.AirGap{IgnoreAgent: true}}
		airGapped = Mode{Connectivity: events.AirGapped}
	)
	withAgent.AgentTLS.Cert = "a certificate"
	for name, c := range map[string]struct {
		facts   facts
		want    Mode
		refusal string
	}{
		"an ordinary cluster":              {facts: facts{Source: plain}, want: connected},
		"a source that lists images":       {facts: facts{Source: source}, want: connected},
		"nothing to push":                  {facts: facts{Source: plain, Zarf: initialized}, want: airGapped},
		"a built package":                  {facts: facts{Source: built, Zarf: initialized}, want: airGapped},
		"images and an agent":              {facts: facts{Source: built, Zarf: withAgent}, want: Mode{Connectivity: events.AirGapped, AirGap: helm.AirGap{NeedsAgent: true}}},
		"the user's word":                  {facts: facts{Source: built, Zarf: initialized, Connected: true, WasAirGapped: true}, want: bypassing},
		"the user's word and hidden state": {facts: facts{Source: built, Hidden: true, Connected: true}, want: bypassing},
		"yolo":                             {facts: facts{Source: yolo, Zarf: initialized}, want: bypassing},
		"yolo over an air-gapped install":  {facts: facts{Source: yolo, Zarf: initialized, WasAirGapped: true}, want: airGapped},
		"mangled state that is not needed": {facts: facts{Source: plain, Zarf: mangled}, want: connected},

		"the state has gone":       {facts: facts{Source: plain, WasAirGapped: true}, refusal: "on record as an air-gapped install"},
		"a lone chart over it":     {facts: facts{Source: plain, Zarf: initialized, LoneChart: true, WasAirGapped: true}, refusal: "on record as an air-gapped install"},
		"hidden state":             {facts: facts{Source: built, Hidden: true}, refusal: "you may not see"},
		"nowhere to push":          {facts: facts{Source: built}, refusal: "nowhere to push"},
		"mangled state":            {facts: facts{Source: built, Zarf: mangled}, refusal: "the state is mangled; restore it"},
		"a source holds no images": {facts: facts{Source: source, Zarf: initialized}, refusal: "a source holds none"},
	} {
		got, err := decide(c.facts)
		if c.refusal != "" {
			assert.ErrorIs(t, err, badinput.Err, name)
			assert.ErrorContains(t, err, c.refusal, name)
			continue
		}
		assert.NoError(t, err, name)
		assert.Equal(t, c.want, got, name)
	}
}
