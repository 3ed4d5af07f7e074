package redact

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/decklog/decklog/events"
)

// Conceal returns payloads as events may hold them. It masks every text in them, and gives
// each part of a definition that this alters, or that has values for a removal, to seal.
func (r *Redactor) Conceal(payloads []events.Payload, seal func([]byte) (string, error)) ([]events.Payload, error) {
	// A plan, or an earlier generation, may repeat what only a later definition shows to be a secret.
	for _, payload := range payloads {
		switch p := payload.(type) {
		case events.DefinitionRecorded:
			r.AddDefinition(p.Definition)
		case events.GenerationsAdopted:
			for _, g := range p.Generations {
				r.AddDefinition(g.Definition)
			}
		}
	}
	payloads = slices.Clone(payloads)
	for i, payload := range payloads {
		var err error
		if payloads[i], err = r.concealDefinitions(payload, seal); err != nil {
			return nil, err
		}
	}
	for i, payload := range payloads {
		var err error
		if payloads[i], err = r.maskPayload(payload); err != nil {
			return nil, err
		}
	}
	return payloads, nil
}

func (r *Redactor) concealDefinitions(payload events.Payload, seal func([]byte) (string, error)) (_ events.Payload, err error) {
	switch p := payload.(type) {
	case events.DefinitionRecorded:
		p.Definition, err = r.concealDefinition(p.Definition, seal)
		return p, err
	case events.GenerationsAdopted:
		p.Generations = slices.Clone(p.Generations)
		for i, g := range p.Generations {
			if p.Generations[i].Definition, err = r.concealDefinition(g.Definition, seal); err != nil {
				return nil, err
			}
		}
		return p, nil
	}
	return payload, nil
}

// maskPayload masks each text by how it came about. What decklog words itself has been masked where it
// was made, by a redactor that knew its source. It also holds names, which a known secret may happen to equal.
func (r *Redactor) maskPayload(payload events.Payload) (events.Payload, error) {
	data, err := json.Marshal(payload)
	if err != nil {
		return nil, err
	}
	kind := payload.Type()
	isUsersNote := kind == events.TypeOperationStarted || kind == events.TypeGenerationsAdopted
	masked := events.Rewrite(data, func(path []string, text string) string {
		switch key := path[len(path)-1]; {
		case slices.Contains(path, "definition"):
			return text // it has been masked, and any further change would be one that no seal undoes
		case slices.Contains(path, "action"), isUsersNote && key == "message":
			return cover(text, r.inField(key, text))
		case kind == events.TypeRecordAdopted && slices.Contains([]string{"message", "manual", "url", "description"}, key):
			return r.Secrets(text)
		}
		return cover(text, urlCredentials(text))
	})
	if bytes.Equal(masked, data) {
		return payload, nil
	}
	return events.Event{Type: kind, Data: masked}.Payload()
}

// Stored returns an event with its commands and messages masked, which an earlier version
// recorded whole. Only the event's data changes, and not the bytes that the ledger holds.
func (r *Redactor) Stored(e events.Event) events.Event {
	switch e.Type {
	case events.TypeOperationStarted, events.TypeStepStarted, events.TypeStepFinished, events.TypeOperationFinished:
		e.Data = events.Rewrite(e.Data, func(path []string, text string) string {
			switch {
			case slices.Contains(path, "action"):
				return cover(text, r.inField(path[len(path)-1], text))
			case slices.Contains(path, "message"), slices.Contains(path, "output"), slices.Contains(path, "manual"):
				return r.Text(text)
			}
			return text
		})
	}
	return e
}
