package secret

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// textNote is what a definition holds besides the text that Zarf's record has.
type textNote struct {
	// Generation and Tool are the record's. Every deploy changes the one or the other, and
	// no removal does, so the rest stays true when Zarf removes some of the components.
	Generation int    `json:"generation"`
	Tool       string `json:"tool"`
	events.Concealment
	Components map[string]componentText `json:"components,omitempty"`
}

type componentText struct {
	Removal *events.RemovalInputs `json:"removal,omitempty"`
	events.Concealment
}

// toTextNote returns nil for a definition that has nothing but its text.
func toTextNote(p *projector.Package) *textNote {
	d := p.Definition
	n := &textNote{Generation: p.Generation, Tool: d.Tool, Concealment: d.Concealment, Components: map[string]componentText{}}
	for _, c := range d.Components {
		if c.Removal != nil || c.Sealed != "" || len(c.Secrets) > 0 {
			n.Components[c.Name] = componentText{c.Removal, c.Concealment}
		}
	}
	if len(n.Components) == 0 && n.Sealed == "" && len(n.Secrets) == 0 {
		return nil
	}
	return n
}

// annotate gives the definition of a record what a note says of it. The note may be nil.
func annotate(d *events.Definition, record zarfPackage, n *textNote) {
	if n != nil && n.Generation == record.Generation && n.Tool == record.CLIVersion {
		d.Concealment = n.Concealment
		for i, c := range d.Components {
			d.Components[i].Removal, d.Components[i].Concealment = n.Components[c.Name].Removal, n.Components[c.Name].Concealment
		}
	}
}

// takeAsWritten notes that the onRemove actions of a record that Zarf wrote are whole, and have its constants.
func takeAsWritten(d *events.Definition, record zarfPackage) {
	if strings.HasPrefix(record.CLIVersion, "decklog") {
		return // Zarf has only copied the text
	}
	constants := events.Definition{Package: record.Data}.Constants()
	for i, c := range d.Components {
		if c.Removal == nil && c.Sealed == "" && len(c.OnRemove()) > 0 {
			d.Components[i].Removal = &events.RemovalInputs{Verbatim: true, Constants: constants}
		}
	}
}

// refusingCommand stands for each onRemove command of a component that is known only with its secrets masked.
const refusingCommand = "echo 'the secrets of this command are " + events.Mask + "; deploy the package again' >&2; exit 1"

// specFor returns a component's text for Zarf, which would run a masked command as it stands.
func specFor(c events.ComponentDefinition) json.RawMessage {
	if c.Sealed == "" {
		return c.Spec
	}
	if actions, _ := json.Marshal(c.OnRemove()); !bytes.Contains(actions, []byte(events.Mask)) {
		return c.Spec
	}
	return events.Rewrite(c.Spec, func(path []string, text string) string {
		if slices.Contains(path, "onRemove") && path[len(path)-1] == "cmd" {
			return refusingCommand
		}
		return text
	})
}

// Completes reports whether the secret has the whole of some text that a package's unsealed
// definition has only masked, or that an earlier decklog adopted from it less its credentials.
func (s *Stored) Completes(p *projector.Package) bool {
	theirs := s.Package.Definition
	if p.Definition.Sealed != "" && theirs.Sealed == "" {
		return true
	}
	adopted := s.IsAdopted(p.Adopted) && !p.Unfinished()
	return slices.ContainsFunc(p.Definition.Components, func(ours events.ComponentDefinition) bool {
		whole := theirs.Component(ours.Name)
		if ours.Sealed != "" {
			return whole.Name != "" && whole.Sealed == ""
		}
		return adopted && ours.Removal == nil && whole.Removal != nil
	})
}

// sameInputs reports whether two sets of inputs would make a command do the same. Either may be nil.
func sameInputs(a, b *events.RemovalInputs) bool {
	// They were decoded from JSON.
	textA, _ := json.Marshal(a)
	textB, _ := json.Marshal(b)
	return bytes.Equal(textA, textB)
}
