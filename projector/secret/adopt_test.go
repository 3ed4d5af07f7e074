package secret_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
	"github.com/decklog/decklog/projector/secret"
)

type cluster = map[events.Release]secret.Release

func at(number int) secret.Release {
	return secret.Release{Latest: revision(number), Status: "deployed"}
}

func fold(t *testing.T, p *projector.Package, payloads ...events.Payload) {
	t.Helper()
	for _, payload := range payloads {
		e, err := events.New(p.Key, "", events.Actor{}, payload)
		require.NoError(t, err)
		require.NoError(t, p.Apply(e))
	}
}

// byZarf returns the record as Zarf would have written it, without a note.
func byZarf(t *testing.T, p *projector.Package) *secret.Stored {
	s := encode(t, p)
	delete(s.Data, "decklog")
	return decode(t, s)
}

func adopt(t *testing.T, p *projector.Package, stored *secret.Stored, live cluster) {
	fold(t, p, secret.Adopt(p, stored, live, events.Target{}, noon)...)
}

func TestExplain(t *testing.T) {
	shared := secret.Release{Latest: revision(9), Shared: true}
	anew := secret.Release{Latest: events.Revision{Number: 1, UID: "other"}}
	for name, tt := range map[string]struct {
		a, b        secret.Release
		verdict     secret.Verdict
		differences []string
	}{
		"all stand":            {a: at(1), b: at(1), verdict: secret.Lost},
		"all gone":             {verdict: secret.Removed, differences: []string{"release ns/a is gone", "release ns/b is gone"}},
		"one gone":             {a: at(1), verdict: secret.Diverged, differences: []string{"release ns/b is gone"}},
		"one upgraded":         {at(1), at(3), secret.Diverged, []string{"release ns/b is at revision 3, not 1"}},
		"one installed anew":   {at(1), anew, secret.Diverged, []string{"release ns/b was installed anew"}},
		"only a shared stands": {a: shared, verdict: secret.Removed, differences: []string{"release ns/b is gone"}},
		"all shared":           {a: shared, b: shared, verdict: secret.Undecided},
	} {
		p := ready("a", "b", "never")
		p.Components[2].Charts[0].Revision = events.Revision{}
		verdict, differences := secret.Explain(p, cluster{release("a"): tt.a, release("b"): tt.b})
		assert.Equal(t, tt.verdict, verdict, name)
		assert.Equal(t, tt.differences, differences, name)
	}
}

func TestRealign(t *testing.T) {
	p, live := ready("a", "b"), cluster{release("b"): at(3)}
	realigned := secret.Realign(p, live, events.Target{})
	assert.Equal(t, ready("a", "b"), p, "only the fold changes a package")
	assert.Equal(t, "release ns/a is gone; release ns/b is at revision 3, not 1", realigned.Message)

	fold(t, p, realigned)
	assert.Nil(t, p.Component("a"))
	verdict, _ := secret.Explain(p, live)
	assert.Equal(t, secret.Lost, verdict)
}

func TestAdoptKeepsReleasesThatZarfForgot(t *testing.T) {
	unreached := ready("a", "b", "c", "gone")
	unreached.Components = unreached.Components[1:2]
	for name, theirs := range map[string]*projector.Package{"not reached": unreached, "not selected": ready("b")} {
		t.Run(name, func(t *testing.T) {
			p, stored := ready("a", "b", "c", "gone"), byZarf(t, theirs)
			adopt(t, p, stored, cluster{release("a"): at(1), release("b"): at(2), release("c"): at(1)})

			assert.Equal(t, []events.Release{release("a"), release("b"), release("c")}, p.Releases())
			assert.Equal(t, revision(2), p.Component("b").Charts[0].Revision)
			assert.Equal(t, events.PhaseReady, p.Phase)
			assert.Equal(t, stored.AdoptedAs, p.Adopted)
			assert.False(t, p.Component("c").Dropped)
			assert.NotEmpty(t, p.Definition.Component("c").Spec)
			assert.Equal(t, byZarf(t, theirs), stored, "what was read is left alone")
		})
	}
}

func TestAdoptMarksUnseenTextAsForeign(t *testing.T) {
	p, theirs := ready("same", "edited"), ready("same", "edited", "new")
	theirs.Definition.Components[1].Spec = []byte(`{"name":"edited","actions":{"onRemove":{"before":[{"cmd":"echo hi"}]}}}`)
	for range 2 { // reading a text twice is no consent
		adopt(t, p, byZarf(t, theirs), nil)
		assert.False(t, p.Definition.Component("same").Foreign)
		assert.True(t, p.Definition.Component("edited").Foreign)
		assert.True(t, p.Definition.Component("new").Foreign)
	}
}

func TestAdoptInfersThePhaseThatZarfLacks(t *testing.T) {
	for status, want := range map[events.Status]events.Phase{
		"":                     events.PhaseReady,
		events.StatusSucceeded: events.PhaseReady,
		events.StatusDeploying: events.PhaseDeploying,
		events.StatusRemoving:  events.PhaseRemoving,
		events.StatusFailed:    events.PhaseFailed,
	} {
		p, theirs := &projector.Package{}, ready("a")
		theirs.Components[0].Status = status
		adopt(t, p, byZarf(t, theirs), nil)
		assert.Equal(t, want, p.Phase, status)
		assert.Equal(t, want == events.PhaseFailed, len(p.Failures()) == 1, status)
	}
}

func TestADroppedComponentDoesNotFailAnAdoptedPackage(t *testing.T) {
	p := ready("a", "old")
	p.Components[1].Dropped, p.Components[1].Status = true, events.StatusFailed
	adopt(t, p, byZarf(t, ready("a")), cluster{release("a"): at(2), release("old"): at(1)})
	assert.Equal(t, events.PhaseReady, p.Phase)
	assert.True(t, p.Component("old").Dropped)
}

func TestAdoptFailsWhatAnotherLedgerLeftOpen(t *testing.T) {
	p, theirs := &projector.Package{}, ready("a")
	theirs.Phase, theirs.Operation = events.PhaseDeploying, &projector.Operation{ID: "op"}
	theirs.Components[0].Status, theirs.Components[0].Charts[0].Status = events.StatusDeploying, events.StatusDeploying
	adopt(t, p, decode(t, encode(t, theirs)), cluster{release("a"): at(1)})

	assert.Equal(t, events.PhaseFailed, p.Phase)
	require.Len(t, p.Failures(), 1)
	assert.Equal(t, release("a"), p.Failures()[0].Release)
	assert.Equal(t, events.ReasonInterrupted, p.Failures()[0].Reason)
}

func TestGlimpseLeavesOnlyAnOpenOperationUnderWay(t *testing.T) {
	glimpse := func(theirs *projector.Package) *projector.Package {
		p := &projector.Package{}
		fold(t, p, secret.Glimpse(p, decode(t, encode(t, theirs)), cluster{release("a"): at(1)}, events.Target{}, noon)...)
		return p
	}
	assert.Equal(t, events.PhaseReady, glimpse(ready("a")).Phase)

	open := ready("a")
	open.Phase, open.Operation = events.PhaseDeploying, &projector.Operation{ID: "op"}
	open.Components[0].Status, open.Components[0].Charts[0].Status = events.StatusDeploying, events.StatusDeploying
	p := glimpse(open)
	assert.Equal(t, events.PhaseDeploying, p.Phase)
	assert.Empty(t, p.Failures())
	assert.Empty(t, p.Abandoned)
	assert.Empty(t, p.Good)

	abandoned := ready("a")
	abandoned.Phase, abandoned.Abandoned = events.PhaseFailed, "op"
	assert.Equal(t, "op", glimpse(abandoned).Abandoned)
}
