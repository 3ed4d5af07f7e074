package outline

import (
	"fmt"

	"github.com/decklog/decklog/events"
)

// Version names the stored form of a [Page]. Raise its number with any change to what a page holds.
// The rest follows the types of event, since they give [Types] its meaning.
var Version = "2-" + events.Hash(fmt.Append(nil, events.Types()))[:8]

// Types is a set of event types, with a bit for each of [events.Types].
type Types uint64

var typeBits = func() map[events.Type]Types {
	bits := map[events.Type]Types{}
	for i, t := range events.Types() {
		bits[t] = 1 << i
	}
	return bits
}()

// Has reports whether a type is in the set.
func (s Types) Has(t events.Type) bool { return s&typeBits[t] != 0 }
