package airgap

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/events"
)

func TestARollbackWithoutDigestsIsRefusedIfALaterBuildHasTheSameNames(t *testing.T) {
	build := func(digest, lists string) events.Definition {
		return events.Definition{
			Digest: digest, Connectivity: events.AirGapped, Components: []events.ComponentDefinition{{Name: "app", Spec: []byte("{" + lists + "}")}},
		}
	}
	const digest = "@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
	for _, c := range []struct {
		earlier, present string
		refused          bool
	}{
		{`"images": ["app:1"]`, `"images": ["app:2"]`, false},
		{`"images": ["app"]`, `"images": ["docker.io/library/app:latest"]`, true},
		{`"images": ["app` + digest + `"]`, `"images": ["app` + digest + `"]`, false},
		{`"repos": ["https://ci@git.example/config"]`, `"repos": ["https://ci@git.example/config"]`, true},
		{`"repos": ["https://git.example/config@refs/heads/main"]`, `"repos": ["https://git.example/config@refs/heads/main"]`, true},
		{`"repos": ["https://git.example/config@v1"]`, `"repos": ["https://git.example/config@v1"]`, false},
	} {
		assert.Equal(t, c.refused, refuseUnrecorded(build("b", c.present), build("a", c.earlier), []string{"app"}) != nil, c.earlier)
		assert.NoError(t, refuseUnrecorded(build("a", c.present), build("a", c.earlier), []string{"app"}), "it is the same build")
	}
}
