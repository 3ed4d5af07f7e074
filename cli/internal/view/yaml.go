package view

import (
	"encoding/json"
	"io"

	"sigs.k8s.io/yaml"

	"github.com/decklog/decklog/events"
)

// YAML prints the fields that [JSON] would, as YAML.
func YAML(w io.Writer, value any) error {
	text, err := yaml.Marshal(value)
	if err == nil {
		_, err = w.Write(text)
	}
	return err
}

// YAMLExport prints events as the items of one YAML list.
type YAMLExport struct {
	w     io.Writer
	begun bool
}

// NewYAMLExport returns an export that has printed nothing.
func NewYAMLExport(w io.Writer) *YAMLExport { return &YAMLExport{w: w} }

// Print prints one event.
func (y *YAMLExport) Print(e events.Event) error {
	y.begun = true
	return YAML(y.w, []json.RawMessage{e.Bytes()})
}

// Close ends the output.
func (y *YAMLExport) Close() error {
	if y.begun {
		return nil
	}
	return YAML(y.w, []json.RawMessage{})
}
