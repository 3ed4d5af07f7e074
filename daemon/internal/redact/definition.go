package redact

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	"github.com/decklog/decklog/events"
)

// AddDefinition masks the secrets of a package's definition wherever else they occur.
func (r *Redactor) AddDefinition(d events.Definition) {
	r.AddSecrets(d.Secrets...)
	for _, list := range []string{"constants", "variables"} {
		var entries []struct{ Name, Value, Default string }
		_ = json.Unmarshal(d.Package[list], &entries) // it may have none
		for _, entry := range entries {
			r.addNamed(entry.Name, entry.Value+entry.Default)
		}
	}
	for _, c := range d.Components {
		r.AddSecrets(c.Secrets...)
		if c.Removal != nil {
			for _, named := range []map[string]string{c.Removal.Constants, c.Removal.Variables} {
				for name, value := range named {
					r.addNamed(name, value)
				}
			}
		}
		actions, _ := c.Actions() // what cannot be read cannot run
		for _, a := range slices.Concat(actions.OnDeploy.All(), actions.OnRemove.All()) {
			r.AddAction(a)
		}
	}
}

func (r *Redactor) addNamed(name, value string) {
	if value != Mask {
		r.AddEnv([]string{name + "=" + value})
		r.addGuessed(value, randomWords(value))
	}
}

// concealDefinition masks and seals the parts of a definition that need it, and are not sealed already.
func (r *Redactor) concealDefinition(d events.Definition, seal func([]byte) (string, error)) (_ events.Definition, err error) {
	d.Components = slices.Clone(d.Components)
	for i, c := range d.Components {
		if c.Sealed == "" {
			if d.Components[i], err = r.concealComponent(c, seal); err != nil {
				return d, err
			}
		}
	}
	if d.Sealed != "" {
		return d, nil
	}

	whole, secrets, altered := d.Package, set{}, false
	d.Package, d.Concealment = maps.Clone(whole), events.Concealment{}
	for key, text := range whole {
		d.Package[key] = r.maskPart(text, secrets)
		altered = altered || !bytes.Equal(d.Package[key], text)
	}
	if altered {
		d.Sealed, err = sealPart(events.Definition{Package: whole, Concealment: listing(secrets)}, seal)
	}
	return d, err
}

func (r *Redactor) concealComponent(whole events.ComponentDefinition, seal func([]byte) (string, error)) (masked events.ComponentDefinition, err error) {
	masked, secrets := whole, set{}
	masked.Spec, masked.Removal, masked.Concealment = r.maskPart(whole.Spec, secrets), r.publicInputs(whole.Removal), events.Concealment{}
	hidden := events.ComponentDefinition{Removal: whole.Removal, Concealment: listing(secrets)}
	if !bytes.Equal(masked.Spec, whole.Spec) { // otherwise the event has it, and ciphertext does not compress
		hidden.Spec = whole.Spec
	}
	if masked.Removal != whole.Removal || hidden.Spec != nil {
		masked.Sealed, err = sealPart(hidden, seal)
	}
	return masked, err
}

func listing(secrets set) events.Concealment {
	return events.Concealment{Secrets: slices.Sorted(maps.Keys(secrets))}
}

// publicInputs returns a removal's inputs without the values that no event may hold: all but
// the constants that are no secrets. It returns its argument if that has no others, or is nil.
func (r *Redactor) publicInputs(whole *events.RemovalInputs) *events.RemovalInputs {
	if whole == nil {
		return nil
	}
	constants := maps.Clone(whole.Constants)
	maps.DeleteFunc(constants, func(_, value string) bool { return len(r.inField("value", value)) > 0 })
	if len(constants) == len(whole.Constants) && len(whole.Variables)+len(whole.Values)+len(whole.Package) == 0 {
		return whole
	}
	return &events.RemovalInputs{Verbatim: whole.Verbatim, Constants: constants, Withheld: whole.Withheld, Changed: whole.Changed, Since: whole.Since}
}

func sealPart[Part events.Definition | events.ComponentDefinition](whole Part, seal func([]byte) (string, error)) (string, error) {
	text, err := json.Marshal(whole)
	if err != nil {
		return "", err
	}
	return seal(text)
}

// maskPart masks a JSON text of a definition, and adds the known secrets that it holds to a set.
func (r *Redactor) maskPart(document []byte, found set) []byte {
	return events.Rewrite(document, func(path []string, text string) string {
		key := ""
		if len(path) > 0 {
			key = path[len(path)-1]
		}
		spans := r.inField(key, text)
		if len(spans) > 0 {
			found.add(r.secretsIn(text)...)
		}
		return cover(text, spans)
	})
}

// secretsIn returns the secrets that stand in a text just as the redactor was told them.
func (r *Redactor) secretsIn(text string) []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(r.texts.findVerbatim(text), func(found string) bool { return found == Mask })
}
