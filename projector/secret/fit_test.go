package secret_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
	"github.com/decklog/decklog/projector/secret"
)

func TestFailuresAndConnectStringsNeverCrowdOutAChart(t *testing.T) {
	long := strings.Repeat("x", 2000)
	for name, c := range map[string]struct {
		charts  int
		connect string
		// message is the length of a chart's failure message in the secret, or -1 for no failure.
		message int
	}{
		"few":                  {charts: 20, message: len(long)},
		"many":                 {charts: 600, message: 124},
		"very many":            {charts: 4000, message: -1},
		"with connect strings": {charts: 600, connect: long, message: -1},
	} {
		p := &projector.Package{Key: events.Key{StateNamespace: "zarf", Package: "shop"}}
		p.Components = []events.Component{{Name: "one", Status: events.StatusFailed}}
		for i := range c.charts {
			p.Components[0].Charts = append(p.Components[0].Charts, events.Chart{
				Release: events.Release{Namespace: "shop", Name: fmt.Sprint("chart-", i)}, Status: events.StatusFailed,
				Failure: &events.Failure{Reason: events.ReasonTimeout, Message: long, Manual: []string{long}},
				Connect: map[string]events.Connect{"web": {URL: c.connect}},
			})
		}
		encoded, err := secret.Encode(p)
		require.NoError(t, err, name)
		stored, err := secret.Decode(encoded)
		require.NoError(t, err, name)
		assert.Equal(t, p.Releases(), stored.Package.Releases(), name)

		message := -1
		if failure := stored.Package.Components[0].Charts[0].Failure; failure != nil {
			message = len(failure.Message)
		}
		assert.Equal(t, c.message, message, name)
		assert.Equal(t, long, p.Components[0].Charts[0].Failure.Message, "the state is left as it was")
	}
}

func TestImagesAndProgressTakeOnlySpareRoom(t *testing.T) {
	for name, c := range map[string]struct {
		image, version   int
		images, progress bool
	}{
		"both fit":     {image: 50, version: 5, images: true, progress: true},
		"many images":  {image: 600 << 10, version: 5, progress: true},
		"a large plan": {image: 50, version: 600 << 10},
	} {
		p := ready("a")
		p.Components[0].Charts[0].Images = []events.RevisionImages{{Images: []string{strings.Repeat("x", c.image)}}}
		p.Progress = &events.Progress{Kind: events.Deploy, Charts: []events.ChartProgress{{Version: strings.Repeat("1", c.version)}}}
		stored, err := secret.Decode(encode(t, p))
		require.NoError(t, err, name)
		assert.Equal(t, c.images, stored.Package.Components[0].Charts[0].Images != nil, name)
		assert.Equal(t, c.progress, stored.Package.Progress != nil, name)
	}
}
