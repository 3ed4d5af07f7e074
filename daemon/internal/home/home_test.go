package home_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/events"
)

var shop = events.Key{Cluster: "c", StateNamespace: "zarf", Package: "shop"}

func newWriter(t *testing.T) home.Writer {
	h, err := home.Open(t.Context(), t.TempDir())
	require.NoError(t, err)
	return home.Writer{Home: h, Actor: events.Actor{User: "ann", Host: "desk"}, Appended: func(events.Event) {}}
}

func TestPlanLargerThanAnEventFoldsWhole(t *testing.T) {
	w := newWriter(t)
	step := events.Step{StepRef: events.StepRef{ID: "big"}, Action: &events.Action{Cmd: strings.Repeat("x", events.MaxSize)}}
	appended, err := w.Record(t.Context(), shop, home.Always("op", events.OperationStarted{Kind: events.Remove, Steps: []events.Step{step}}))
	require.NoError(t, err)
	assert.Equal(t, events.TypePayloadPart, appended[0].Type)

	p, err := w.Home.Package(t.Context(), shop)
	require.NoError(t, err)
	require.Len(t, p.Operation.Steps, 1)
	assert.Len(t, p.Operation.Steps[0].Action.Cmd, events.MaxSize)
	key, known, err := w.Home.PackageOf(t.Context(), "op")
	require.NoError(t, err)
	assert.True(t, known)
	assert.Equal(t, shop, key)
}

func TestSecondLockSaysWhomItWaitsFor(t *testing.T) {
	w := newWriter(t)
	_, err := w.Record(t.Context(), shop, home.Always("op", events.OperationStarted{Kind: events.Deploy}))
	require.NoError(t, err)
	lock, err := w.Home.Lock(t.Context(), shop)
	require.NoError(t, err)
	defer lock.Release()
	assert.True(t, w.Home.Owned(shop))
	assert.False(t, w.Home.Owned(events.Key{Package: "other"}))

	ctx, giveUp := context.WithCancelCause(t.Context())
	_, err = w.Home.LockForOperation(ctx, shop, func(string) {}, func() { giveUp(home.ErrLocked) })
	require.ErrorIs(t, err, home.ErrLocked)
	assert.ErrorContains(t, err, "the deploy by ann@desk (operation op)")
}

func TestOperationFilesGoWithWhatAnInterruptedSaveLeft(t *testing.T) {
	h := newWriter(t).Home
	dir, saved := filepath.Split(h.ExecContextFile(shop))
	others := h.ExecContextFile(events.Key{Package: "other"})
	for _, path := range []string{dir + saved, dir + "." + saved + "123", h.KubeconfigFile(shop), others} {
		require.NoError(t, os.WriteFile(path, nil, 0o600))
	}
	require.NoError(t, h.DeleteOperationFiles(shop))
	left, err := filepath.Glob(dir + "*")
	require.NoError(t, err)
	assert.Equal(t, []string{others}, left)
}

func TestDigestsAreComparableOnlyUnderOneKey(t *testing.T) {
	digest := func(h *home.Home) string {
		text, err := h.Digest(t.Context(), []byte("values"))
		require.NoError(t, err)
		return text
	}
	t.Setenv("DECKLOG_DIGEST_KEY", "")
	one, two := newWriter(t).Home, newWriter(t).Home
	first := digest(one)
	assert.Equal(t, first, digest(one))
	assert.NotEqual(t, first, digest(two))
	t.Setenv("DECKLOG_DIGEST_KEY", "shared")
	assert.Equal(t, digest(one), digest(two))
}
