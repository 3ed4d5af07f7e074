package scope

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/decklog/decklog/daemon/internal/airgap/zarfstate"
)

// MarkerToken is the built-in token by which a pod shows that it waits for this deploy's data injections.
const MarkerToken = "DATA_INJECTION_MARKER"

// Grant is what one component sees of Zarf's state, beyond what all do.
type Grant struct {
	// Access is the component's stateAccess. [Scope.SetState] fills in the rest.
	Access   []string          `json:"access,omitempty"`
	Builtins map[string]string `json:"builtins,omitempty"`
	State    Values            `json:"state,omitempty"`
}

// SetMarker gives [MarkerToken] its value for a deploy that begins at some time, unless it has one.
// Zarf counts seconds, in which two deploys may begin.
func (s *Scope) SetMarker(began time.Time) {
	if s.Builtins == nil {
		s.Builtins = map[string]string{}
	}
	s.Builtins[MarkerToken] = cmp.Or(s.Builtins[MarkerToken], fmt.Sprint(".zarf-injection-", began.UnixMilli()))
}

// SetState sets the built-in tokens and what templates see as .State, from the JSON that `zarf init` stores.
// Given nil, it sets the empty .State that Zarf uses on a cluster that it has not set up, and no token.
func (s *Scope) SetState(stored []byte) error {
	state, builtins := &zarfstate.State{}, map[string]string{}
	if stored != nil {
		var err error
		if state, err = zarfstate.Parse(stored); err != nil {
			return err
		}
		builtins = state.Tokens()
	}
	if marker, set := s.Builtins[MarkerToken]; set {
		builtins[MarkerToken] = marker
	}
	s.Builtins, s.State = builtins, state.Public()
	s.Hidden = slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.Hidden, state.Secrets()))))

	for component, grant := range s.Grants {
		var err error
		if grant.State, err = state.Granted(grant.Access); err != nil {
			return err
		}
		if stored != nil {
			if grant.Builtins, err = state.TokensOf(component); err != nil {
				return err
			}
		}
		s.Grants[component] = grant
	}
	return nil
}

// For returns the scope as one component sees it now. The result has variables of its own, and shares all else with s.
func (s *Scope) For(component string) *Scope {
	own := s.snapshot()
	grant := s.Grants[component]
	if len(grant.Builtins) > 0 {
		own.Builtins = maps.Clone(s.Builtins)
		maps.Copy(own.Builtins, grant.Builtins)
	}
	if len(grant.State) > 0 {
		own.State = Merge(s.State, grant.State)
	}
	return own
}
