package query

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

func TestEveryFailureOfAPackageIsMasked(t *testing.T) {
	failedWith := func(text string) *projector.Package {
		failure := func() *events.Failure { return &events.Failure{Message: text, Manual: []string{text}} }
		return &projector.Package{Record: events.Record{Message: text, Manual: []string{text}, Components: []events.Component{
			{Failure: failure(), Charts: []events.Chart{{Failure: failure()}, {}}}, {},
		}}}
	}
	p := failedWith("login --password 0ld-word")
	maskPackage(p)
	assert.Equal(t, failedWith("login --password "+events.Mask), p)
}
