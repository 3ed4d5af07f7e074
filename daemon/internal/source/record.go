package source

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"hash"
	"runtime"
	"slices"

	"github.com/decklog/decklog/daemon/internal/redact"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector/secret"
)

// record returns the definition to store in the ledger and the package secret.
// Two loads of one source give the same bytes.
func (d definition) record(content digest, tool string) (events.Definition, error) {
	d.Metadata.Architecture = cmp.Or(d.Metadata.Architecture, runtime.GOARCH)
	d.Build.Architecture = d.Metadata.Architecture

	text, err := json.Marshal(d)
	if err != nil {
		return events.Definition{}, err
	}
	recorded, err := secret.OwnDefinition(text, tool)
	if err != nil {
		return events.Definition{}, err
	}
	recorded.Secrets = d.tokens.secrets()
	content.add("definition", text)
	recorded.Digest = fmt.Sprintf("sha256:%x", content.Sum(nil))
	return recorded, nil
}

// secrets returns the values of the build-time tokens whose names suggest a secret. The receiver may be nil.
func (b *buildTokens) secrets() (values []string) {
	if b == nil {
		return nil
	}
	for name, value := range b.values {
		if redact.SuggestsSecret(name) {
			values = append(values, value)
		}
	}
	slices.Sort(values)
	return values
}

// digest covers the definition and every file that was read. It takes the
// definition and plain values as parsed, so that their layout does not count.
type digest struct{ hash.Hash }

func (d digest) add(name string, content []byte) {
	fmt.Fprintf(d, "%x %q\n", sha256.Sum256(content), name)
}

func (d digest) addValues(values spec.Values) {
	_ = json.NewEncoder(d).Encode(values) // they were read as JSON, and writing to a hash cannot fail
}
