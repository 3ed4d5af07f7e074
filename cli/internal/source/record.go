package source

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"runtime"

	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector/secret"
)

// record returns the definition as it goes on record, where Zarf can read it.
// Two loads of one source give the same bytes.
func (d definition) record(components []spec.Component, tool string) (events.Definition, error) {
	d.Metadata.Architecture = cmp.Or(d.Metadata.Architecture, runtime.GOARCH)
	d.Build.Architecture = d.Metadata.Architecture

	text, err := json.Marshal(d)
	if err != nil {
		return events.Definition{}, err
	}
	var document map[string]json.RawMessage
	if err := json.Unmarshal(text, &document); err != nil {
		return events.Definition{}, err
	}
	recorded, err := secret.NewDefinition(document)
	if err != nil {
		return events.Definition{}, err
	}
	recorded.Tool, recorded.Connectivity = tool, "connected"
	recorded.Digest, err = digest(text, components)
	return recorded, err
}

// digest covers the definition and every file that was read. It takes the
// definition and the values as parsed, so that their layout does not count.
func digest(definition []byte, components []spec.Component) (string, error) {
	hash := sha256.New()
	hash.Write(definition)
	encoder := json.NewEncoder(hash)
	for _, c := range components {
		for _, chart := range c.Charts {
			if err := encoder.Encode(chart.Values); err != nil {
				return "", err
			}
			for _, f := range chart.Files {
				fmt.Fprintf(hash, "%x %q\n", sha256.Sum256(f.Data), f.Name)
			}
		}
	}
	return fmt.Sprintf("sha256:%x", hash.Sum(nil)), nil
}
