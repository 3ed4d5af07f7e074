package push

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/events"
)

const someDigest = "sha256:1c2c6914b5b18ecba7594da59ff9b606eba8405d6351180c71f99763edac34e9"

func TestImagesGetZarfsNames(t *testing.T) {
	const address = "127.0.0.1:15000/mirror"
	for written, want := range map[string][]string{
		"nginx": {"/mirror/library/nginx:latest-zarf-3793515731", "/mirror/library/nginx:latest"},
		"oci://ghcr.io/stefanprodan/podinfo:6.4.0":     {"/mirror/stefanprodan/podinfo:6.4.0-zarf-2985051089", "/mirror/stefanprodan/podinfo:6.4.0"},
		"registry.example:5000/team/app:1":             {"/mirror/team/app:1-zarf-4212829596", "/mirror/team/app:1"},
		"registry.example/team/horn:2.1@" + someDigest: {"/mirror/team/horn@" + someDigest},
		"127.0.0.1:15000/team/same:1":                  {"/team/same:1"},
	} {
		name, err := ImageName(written)
		require.NoError(t, err)
		got, err := targetOf(address, name)
		require.NoError(t, err)
		for i := range want {
			want[i] = "127.0.0.1:15000" + want[i]
		}
		assert.Equal(t, want, got.names(address))
	}
}

func TestTheLaterImageHasASharedPlainTag(t *testing.T) {
	targets, err := targetsOf("registry.example", []events.Image{{Name: "one.example/app:1"}, {Name: "two.example/app:1"}})
	require.NoError(t, err)
	assert.NotContains(t, targets[0].references, "1")
	assert.Contains(t, targets[1].references, "1")
}

func TestRepositoriesGetZarfsNames(t *testing.T) {
	folder, onServer, err := RepositoryNames("http://127.0.0.1:15080/team/signals.git@v1.0.0")
	require.NoError(t, err)
	assert.Equal(t, []string{"signals-757623175", "signals-663014774.git"}, []string{folder, onServer})

	for _, entry := range []string{"https://127.0.0.1:15080/team/signals", "ssh://127.0.0.1:15080/team/signals/@refs/heads/a/b"} {
		_, onServer, err = RepositoryNames(entry)
		require.NoError(t, err)
		assert.Equal(t, "signals-663014774", onServer)
	}
	_, _, err = RepositoryNames("git@example.com:team/signals.git")
	assert.ErrorContains(t, err, "scheme://")
}

func TestProgressHasBytesRateAndTimeLeft(t *testing.T) {
	assert.Equal(t, "the upload: 0 B of 500 MB", describeProgress(0, 500e6, time.Second))
	assert.Equal(t, "the upload: 100 MB of 500 MB, 50 MB/s, 8s left", describeProgress(100e6, 500e6, 2*time.Second))
}
