package events

import (
	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// lenient accepts what encoding/json does. That package writes every event, since
// hashes depend on its bytes, and lets these two faults through in a package's own text.
var lenient = jsonv2.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// unmarshal decodes an event or a payload, which is most of the work of reading a ledger.
func unmarshal(data []byte, into any) error { return jsonv2.Unmarshal(data, into, lenient) }
