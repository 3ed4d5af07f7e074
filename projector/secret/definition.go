package secret

import (
	"encoding/json"
	"errors"

	"github.com/decklog/decklog/events"
)

// NewDefinition splits a zarf.yaml, given as JSON by top-level key, into a
// definition. It leaves out the secrets that no removal needs: the defaults
// of sensitive variables, and the credentials in URLs outside onRemove.
func NewDefinition(document map[string]json.RawMessage) (events.Definition, error) {
	definition := events.Definition{Package: map[string]json.RawMessage{}}
	for key, value := range document {
		definition.Package[key] = withoutCredentials(value)
	}

	var specs []json.RawMessage
	if json.Unmarshal(definition.Package["components"], &specs) != nil {
		return definition, errors.New("the definition has no list of components")
	}
	delete(definition.Package, "components")
	for _, spec := range specs {
		var component struct{ Name string }
		if json.Unmarshal(spec, &component) != nil || component.Name == "" {
			return definition, errors.New("the definition has a component without a name")
		}
		// Encoding once gives the bytes that every later encoding will.
		spec, err := json.Marshal(spec)
		if err != nil {
			return definition, err
		}
		definition.Components = append(definition.Components, events.ComponentDefinition{Name: component.Name, Spec: spec})
	}

	var metadata struct{ Version string }
	if json.Unmarshal(definition.Package["metadata"], &metadata) == nil {
		definition.Version = metadata.Version
	}
	return definition, scrubVariables(definition.Package)
}

func scrubVariables(document map[string]json.RawMessage) error {
	if document["variables"] == nil {
		return nil
	}
	var variables []map[string]json.RawMessage
	if json.Unmarshal(document["variables"], &variables) != nil {
		return errors.New("the definition's variables are not a list")
	}
	for _, variable := range variables {
		if string(variable["sensitive"]) == "true" {
			delete(variable, "default")
		}
	}
	var err error
	document["variables"], err = json.Marshal(variables)
	return err
}

// OwnDefinition is like [NewDefinition], for a JSON text that a version of decklog deploys itself.
func OwnDefinition(text []byte, tool string) (events.Definition, error) {
	var document map[string]json.RawMessage
	if err := json.Unmarshal(text, &document); err != nil {
		return events.Definition{}, err
	}
	definition, err := NewDefinition(document)
	definition.Tool, definition.Connectivity = tool, events.Connected
	return definition, err
}
