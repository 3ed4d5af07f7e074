package events

import (
	"bytes"
	"encoding/json"
	"fmt"
	"unicode/utf8"
)

const (
	// MaxPayloadSize is how much of [MaxSize] a payload may take. The rest is the envelope's.
	MaxPayloadSize = MaxSize - 8<<10
	// partSize leaves room for every byte of a part to be escaped.
	partSize = MaxPayloadSize/2 - 64
)

// PayloadPart is a piece of a payload that is too large for one event. The
// parts come in order, directly before the event that they belong to, and their
// texts together are the JSON of its payload. That event holds an abridged one.
type PayloadPart struct {
	Text string `json:"text"`
}

// Type implements [Payload].
func (PayloadPart) Type() Type { return TypePayloadPart }

// Split returns the payloads that stand for one in a ledger: itself if it fits
// in an event, and otherwise its parts and then its abridged form.
func Split(payload Payload) ([]Payload, error) {
	data, err := json.Marshal(payload)
	if err != nil {
		return nil, fmt.Errorf("encode %s: %w", payload.Type(), err)
	}
	if len(data) <= MaxPayloadSize {
		return []Payload{payload}, nil
	}
	var all []Payload
	for len(data) > 0 {
		end := min(partSize, len(data))
		for end < len(data) && !utf8.RuneStart(data[end]) {
			end--
		}
		all = append(all, PayloadPart{string(data[:end])})
		data = data[end:]
	}
	return append(all, abridge(payload)), nil
}

// Join returns the whole payload of an event, given the texts of the parts before it.
func (e Event) Join(parts []string) (Payload, error) {
	if len(parts) > 0 && e.Type != TypePayloadPart {
		var data bytes.Buffer
		for _, part := range parts {
			data.WriteString(part)
		}
		e.Data = data.Bytes()
	}
	return e.Payload()
}

// abridge drops the fields that grow with a package.
func abridge(payload Payload) Payload {
	switch p := payload.(type) {
	case OperationStarted:
		p.Steps = nil
		return p
	case DefinitionRecorded:
		d := p.Definition
		return DefinitionRecorded{Definition: Definition{Version: d.Version, Digest: d.Digest, Tool: d.Tool, Connectivity: d.Connectivity}}
	case RecordAdopted:
		p.Record.Components, p.Record.KeptData, p.Record.Finalized, p.Record.Manual, p.Fingerprint = nil, nil, nil, nil, ""
		p.Record.Progress = nil
		return p
	case DataKept:
		p.Objects = nil
		return p
	case StepStarted:
		p.Needs, p.Action, p.Checks, p.Repairs, p.Images, p.Repository = nil, nil, nil, nil, nil, nil
		p.Moves = Moves{}
		return p
	case MovesAnnounced:
		return MovesAnnounced{StepRef: p.StepRef}
	case RepositoryPushed:
		p.Refs = nil
		return p
	case StepFinished:
		p.Manual, p.Connect, p.Gone, p.Kept = nil, nil, nil, nil
		p.Images, p.Hooks = nil, nil
		return p
	case ReleaseStatusChanged:
		p.Images = nil
		return p
	case ChangesRecorded:
		p.Changes = Changes{}
		return p
	case GenerationsAdopted:
		return GenerationsAdopted{}
	case OperationFinished:
		p.Manual = nil
		return p
	}
	return payload
}
