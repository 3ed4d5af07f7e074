package embedded_test

import (
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/ledger/mirror/internal/mirrortest"
)

func TestServerAsksForItsToken(t *testing.T) {
	t.Parallel()
	u := mirrortest.Address(t, mirrortest.Serve(t, t.TempDir()))
	assert.Equal(t, "127.0.0.1", u.Hostname())
	for _, u.User = range []*url.Userinfo{nil, url.User("wrong")} {
		_, err := nats.Connect(u.String())
		assert.ErrorIs(t, err, nats.ErrAuthorization)
	}
}

func TestServerWritesItsURLForItsUserOnly(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	server, path := mirrortest.Serve(t, dir), filepath.Join(dir, "url")

	text, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, server.URL()+"\n", string(text))
	info, err := os.Stat(path)
	require.NoError(t, err)
	assert.Equal(t, fs.FileMode(0o600), info.Mode().Perm())
}

func TestRestartKeepsAddressAndEvents(t *testing.T) {
	l, dir := mirrortest.NewLedger(t), t.TempDir()
	first := mirrortest.Serve(t, dir)
	sealed := mirrortest.Append(t, l, mirrortest.Notes(2)...)
	require.NoError(t, mirrortest.Connect(t, l, first.URL()).Sync(t.Context()))
	first.Stop()

	second := mirrortest.Serve(t, dir)
	assert.Equal(t, first.URL(), second.URL())
	mirrortest.Watch(t, second).RequireHolds(sealed)
}

func TestRestartGivesUpATakenPort(t *testing.T) {
	dir := t.TempDir()
	first := mirrortest.Serve(t, dir)
	first.Stop()
	old := mirrortest.Address(t, first)
	squatter, err := net.Listen("tcp", old.Host)
	require.NoError(t, err)
	defer squatter.Close()

	moved := mirrortest.Address(t, mirrortest.Serve(t, dir))
	assert.NotEqual(t, old.Port(), moved.Port())
	assert.Equal(t, old.User, moved.User)
}
