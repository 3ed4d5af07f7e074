package push

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/events"
)

func TestAComponentsTextNamesWhatCanMove(t *testing.T) {
	_, path, err := RepositoryNames("https://git.example/config.git")
	require.NoError(t, err)
	listed := Listed(events.ComponentDefinition{Spec: []byte(`{
		"images": ["postgres", "team/app@sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"],
		"repos": ["https://git.example/config.git", "https://git.example/config.git@refs/heads/next", "https://git.example/config.git@v1"]}`)})
	assert.Equal(t, events.Pushed{
		Images:   []events.Image{{Name: "docker.io/library/postgres:latest"}},
		Branches: []events.Branch{{Repository: path}, {Repository: path, Ref: events.Ref{Name: "refs/heads/next"}}},
	}, listed)
}
