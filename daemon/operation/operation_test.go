package operation

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

var shop = events.Key{Cluster: "c", StateNamespace: DefaultStateNamespace, Package: "shop"}

// withOpenDeploy returns a runner with no field set but its home, in which a dead owner has left a deploy.
func withOpenDeploy(t *testing.T) *Runner {
	h, err := OpenHome(t.Context(), t.TempDir())
	require.NoError(t, err)
	r := &Runner{Home: h}
	gone := events.Target{Kubeconfig: filepath.Join(h.Dir, "no-kubeconfig"), Context: "gone"}
	_, err = r.caller().Writer().Record(t.Context(), shop, home.Always("op", events.OperationStarted{Kind: events.Deploy, Target: gone}))
	require.NoError(t, err)
	return r
}

func TestRecoveryWithoutItsClusterIsBlockedUntilAbandoned(t *testing.T) {
	r := withOpenDeploy(t)
	_, err := r.Recover(t.Context(), shop, nil)
	require.ErrorIs(t, err, ErrLeftOpen)
	p, err := r.Home.Package(t.Context(), shop)
	require.NoError(t, err)
	assert.Contains(t, p.Blocked, "no-kubeconfig")

	result, err := r.Abandon(t.Context(), shop)
	require.NoError(t, err)
	assert.Equal(t, events.ReasonAbandoned, result.Package.Reason)
	assert.Contains(t, result.Package.Message, CurrentActor().String())
	assert.False(t, result.Package.Unfinished())
}

func TestCancelIsRecordedOnce(t *testing.T) {
	r := withOpenDeploy(t)
	for range 2 {
		id, err := r.CancelOperation(t.Context(), shop)
		require.NoError(t, err)
		assert.Equal(t, "op", id)
	}
	last, err := r.Home.Ledger.Last(t.Context())
	require.NoError(t, err)
	assert.EqualValues(t, 2, last.Head.Seq)
}

func TestHomeThatCannotBeMadeIsBadInput(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	_, err := OpenHome(t.Context(), file)
	assert.ErrorIs(t, err, ErrInput)
}

func TestRequestTakesWhatItLacksFromTheSiteAndThePackage(t *testing.T) {
	pkg := &spec.Package{Name: "shop", Override: "prod"}
	filled := Request{Site: &Site{ID: "c"}}.withDefaults(pkg)
	assert.Equal(t, events.Key{Cluster: "c", StateNamespace: "zarf", Package: "shop", Override: "prod"}, filled.Key)
	assert.Positive(t, filled.Policy.Timeout)

	given := Request{Site: &Site{ID: "c"}, Key: events.Key{Cluster: "d", StateNamespace: "state", Package: "other"}, Policy: events.Policy{Timeout: 1}}
	assert.Equal(t, given, given.withDefaults(pkg))
}
