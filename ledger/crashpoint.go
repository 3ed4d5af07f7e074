package ledger

import "github.com/decklog/decklog/events"

// crashpoint is called on each side of a commit of events. It does nothing,
// unless the program was built with the tag crashpoints.
var crashpoint = func(_ string, _ events.Type) {}
