package operation

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/events"
)

func TestOnePackagesTroubleDoesNotStopTheCheckOfTheOthers(t *testing.T) {
	keys := []events.Key{{Package: "same"}, {Package: "panics"}, {Package: "fails"}, {Package: "busy"}, {Package: "behind", Override: "ns"}}
	findings, err := eachPackage(keys, func(key events.Key) (Finding, error) {
		switch key.Package {
		case "panics":
			panic("planted")
		case "fails":
			return Finding{}, errors.New("no answer")
		case "busy":
			return Finding{Key: key, State: Busy}, nil
		case "behind":
			return Finding{Key: key, State: Behind}, nil
		}
		return Finding{Key: key, State: InSync}, nil
	}, checkError)

	assert.Equal(t, []Finding{{Key: keys[0], State: InSync}, {Key: keys[3], State: Busy}, {Key: keys[4], State: Behind}}, findings)
	require.ErrorContains(t, err, "fails: no answer\nbusy was not compared, as an operation on it is under way\n"+
		"behind -n ns differs; `decklog rebuild behind -n ns` repairs that\n")
	assert.ErrorContains(t, err, "panic: planted")
}
