package events

import (
	"encoding/json"
	"slices"
)

// Provenance says where a source came from, as far as that is known.
type Provenance struct {
	// Commit is the git commit that holds it, and Dirty is set if its files differ from that commit's.
	Commit string `json:"commit,omitempty"`
	Dirty  bool   `json:"dirty,omitempty"`
	// Digest is the SHA-256 of a packed chart, or the aggregate checksum of a package that Zarf built.
	Digest string `json:"digest,omitempty"`
	// Signer names the key or the identity whose signature on a package was verified.
	Signer string `json:"signer,omitempty"`
}

func (p Provenance) String() string {
	switch {
	case p.Signer != "":
		return p.Digest + ", signed by " + p.Signer
	case p.Commit == "":
		return p.Digest
	case p.Dirty:
		return "commit " + p.Commit + ", with uncommitted changes"
	}
	return "commit " + p.Commit
}

// SavedPlan names the file of `decklog diff --save` that a deploy was held to.
type SavedPlan struct {
	Name string `json:"name"`
	// Digest is the SHA-256 of the file.
	Digest string `json:"digest"`
}

// Content sums up one revision of a release.
type Content struct {
	Revision   Revision   `json:"revision"`
	Chart      string     `json:"chart,omitempty"`
	Version    string     `json:"version,omitempty"`
	AppVersion string     `json:"appVersion,omitempty"`
	Images     []string   `json:"images,omitempty"`
	Provenance Provenance `json:"provenance,omitzero"`
}

// Digests are the keyed digests of something before and after a change. One is empty where it did not exist.
type Digests struct {
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
}

// FieldChange is a change to a field of an object, or to a key of a chart's values.
type FieldChange struct {
	Path string `json:"path"`
	Digests
}

// ObjectChange is an object that was added, changed or deleted. Only a changed one has fields.
type ObjectChange struct {
	Object Object `json:"object"`
	Digests
	Fields []FieldChange `json:"fields,omitempty"`
	// Omitted counts the changed fields that are not listed.
	Omitted int `json:"omitted,omitempty"`
}

// Changes is how one revision of a release differs from another.
type Changes struct {
	// Before is nil for an install, and After for an uninstall.
	Before  *Content       `json:"before,omitempty"`
	After   *Content       `json:"after,omitempty"`
	Objects []ObjectChange `json:"objects,omitempty"`
	Values  []FieldChange  `json:"values,omitempty"`
}

// ChangesRecorded says what a step is about to change in a release. The step's outcome says whether it did.
type ChangesRecorded struct {
	StepRef
	Changes
	// Continued marks an event that only adds objects and values to the one before it.
	Continued bool `json:"continued,omitempty"`
}

// Type implements [Payload].
func (ChangesRecorded) Type() Type { return TypeChangesRecorded }

// Chunks returns payloads that each fit in an event, and that [Changes.Append] joins again.
func (c ChangesRecorded) Chunks() []Payload {
	const budget = MaxPayloadSize / 2
	chunks := []ChangesRecorded{{StepRef: c.StepRef, Changes: Changes{Before: c.Before, After: c.After}}}
	used := encodedSize(chunks[0])
	withRoom := func(size int) *Changes {
		if used += size; used > budget {
			chunks = append(chunks, ChangesRecorded{StepRef: c.StepRef, Continued: true})
			used = size
		}
		return &chunks[len(chunks)-1].Changes
	}
	for _, object := range c.Objects {
		chunk := withRoom(encodedSize(object))
		chunk.Objects = append(chunk.Objects, object)
	}
	for _, value := range c.Values {
		chunk := withRoom(encodedSize(value))
		chunk.Values = append(chunk.Values, value)
	}
	payloads := make([]Payload, len(chunks))
	for i, chunk := range chunks {
		payloads[i] = chunk
	}
	return payloads
}

// Append adds the objects and values of a continued event.
func (c *Changes) Append(more Changes) {
	c.Objects, c.Values = slices.Concat(c.Objects, more.Objects), slices.Concat(c.Values, more.Values)
}

func encodedSize[T ChangesRecorded | ObjectChange | FieldChange](value T) int {
	data, _ := json.Marshal(value) // these types always encode
	return len(data) + 1
}
