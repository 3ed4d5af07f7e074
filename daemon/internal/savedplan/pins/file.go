package pins

import (
	"encoding/json"
	"errors"
	"fmt"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/decklog/decklog/daemon/diff"
)

const (
	kind   = "DecklogPlan"
	format = 1
)

// File is a saved plan. It holds no value, not even those that a diff shows.
type File struct {
	Kind   string `json:"kind"`
	Format int    `json:"format"`
	// Server is the cluster's address, and Cluster holds keyed digests of what identifies it.
	Server         string   `json:"server"`
	Cluster        []string `json:"cluster"`
	StateNamespace string   `json:"stateNamespace"`
	// Diff is for people, and a deploy reads only the package's name from it.
	Diff diff.Package `json:"diff"`
	Pins Pins         `json:"pins"`
}

// Encode returns the file's content.
func (f File) Encode() ([]byte, error) {
	f.Kind, f.Format = kind, format
	data, err := json.MarshalIndent(f, "", "  ")
	return append(data, '\n'), err
}

// Decode reads a file's content.
func Decode(data []byte) (f File, err error) {
	const advice = "; make one with `decklog diff SOURCE --save FILE`"
	data, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), data) // what it cannot decode is no JSON either
	switch err := json.Unmarshal(data, &f); {
	case f.Kind == kind && f.Format > format:
		return f, fmt.Errorf("a newer decklog saved it, in format %d", f.Format)
	case err != nil:
		return f, fmt.Errorf("it is not a saved plan (%w)"+advice, err)
	case f.Kind != kind || f.Pins.Key == "":
		return f, errors.New("it is not a saved plan" + advice)
	}
	return f, nil
}
