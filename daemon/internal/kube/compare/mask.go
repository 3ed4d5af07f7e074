package compare

import (
	"cmp"
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/decklog/decklog/daemon/diff"
	"github.com/decklog/decklog/daemon/internal/redact"
)

// Masker makes changes fit to be shown.
type Masker struct {
	Redactor *redact.Redactor
	// BlindBefore and BlindAfter are set for a side that may hold sensitive variables whose values the redactor
	// was not told. Of its text, only that is shown which cannot be one, or which the other side vouches for.
	BlindBefore, BlindAfter bool
	// PathsOnly leaves out all values.
	PathsOnly bool
}

// Fields describes the changes between two versions of an object, of which one may be nil.
func (m Masker) Fields(before, after *unstructured.Unstructured, all []Difference) []diff.Field {
	obj := cmp.Or(after, before)
	fields := make([]diff.Field, len(all))
	var index Index
	for i, c := range all {
		fields[i] = diff.Field{Action: diff.ActionOf(c.Before != nil, c.After != nil), Path: m.Redactor.Identifier(c.Path.String())}
		if m.PathsOnly {
			continue
		}
		parent, _ := index.At(obj.Object, c.Path[:len(c.Path)-1])
		at := place{Redactor: m.Redactor, hidden: obj.GetKind() == "Secret" && c.Path[0].Name == "data"}
		at = at.enter(orEmpty[Fields](parent), c.Path.FieldName())
		old, now := at, at
		old.blind, now.blind = m.BlindBefore, m.BlindAfter
		if text, ok := c.After.(string); ok && m.BlindBefore && !m.BlindAfter {
			old.vouched = lineSet(text)
		}
		fields[i].Before, fields[i].After = encode(old.mask(c.Before)), encode(now.mask(c.After))
	}
	return fields
}

// Object returns an object with all masked that a diff would mask, and whether there was any such thing.
func (m Masker) Object(obj *unstructured.Unstructured) (masked Fields, changed bool) {
	masked = orEmpty[Fields](place{Redactor: m.Redactor}.mask(obj.Object))
	return masked, !reflect.DeepEqual(masked, obj.Object)
}

// Path spells a path for the ledger, where the keys of a list's items count as values.
func (m Masker) Path(path Path) string {
	// Each step takes two bytes or more, so those beyond mostSteps are too far past the cut to bear on what stands before it.
	const longest, mostSteps = 200, 200
	start := slices.Clone(path[:min(len(path), mostSteps)])
	for i, step := range start {
		if step.Key != "" {
			start[i].Name = m.Redactor.Text(step.Name)
		}
	}
	text := m.Redactor.Identifier(start.String())
	if len(text) > longest || len(start) < len(path) {
		return strings.ToValidUTF8(text[:min(len(text), longest)], "") + "..."
	}
	return text
}

func encode(value any) json.RawMessage {
	if value == nil {
		return nil
	}
	data, _ := json.Marshal(value) // it was decoded from JSON
	return data
}

// place is where a value stands in an object.
type place struct {
	*redact.Redactor
	name string
	// hidden is set where all is secret, and secret where the name says that a text or a number is.
	hidden, secret bool
	blind          bool
	vouched        map[string]bool
}

func (p place) enter(parent Fields, name string) place {
	// A checksum of a secret lets it be guessed. The annotation of kubectl apply repeats the whole object.
	p.name, p.secret = name, strings.Contains(name, "checksum") || strings.HasSuffix(name, "/last-applied-configuration")
	if sibling, named := parent["name"].(string); named && name == "value" {
		name = sibling
	}
	p.secret = p.secret || name != "key" && redact.SuggestsSecret(name)
	return p
}

func (p place) mask(value any) any {
	switch value := value.(type) {
	case nil, bool:
		return value
	case Fields:
		fields := make(Fields, len(value))
		for name, field := range value {
			fields[p.Identifier(name)] = p.enter(value, name).mask(field)
		}
		return fields
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			at := p
			at.secret = p.secret || followsSecretFlag(value, i)
			items[i] = at.mask(item)
		}
		return items
	case string:
		return p.maskText(value)
	}
	if number := string(encode(value)); p.hidden || p.Secrets(number) != number {
		return redact.Mask
	}
	return value
}

// followsSecretFlag reports whether an item of a list is the value of a flag such as --password.
func followsSecretFlag(items []any, i int) bool {
	if i == 0 {
		return false
	}
	flag, _ := items[i-1].(string)
	item, _ := items[i].(string)
	takesValue := strings.HasPrefix(flag, "-") && !strings.ContainsAny(flag, "= ") && !strings.HasPrefix(item, "--")
	return takesValue && redact.SuggestsSecret(strings.TrimLeft(flag, "-"))
}

func (p place) maskText(text string) string {
	switch {
	case text == diff.Unknown, text == "":
		return text
	case p.hidden, p.secret:
		return redact.Mask
	case slices.Contains(identifiers, p.name) && (!p.blind || p.name != "image" || p.vouched[text]):
		return p.Identifier(text)
	case p.blind && !p.isQuantity(text):
		lines := strings.Split(text, "\n")
		for i, line := range lines {
			if line != "" && !p.vouched[line] {
				lines[i] = redact.Mask
			}
		}
		text = strings.Join(lines, "\n")
	}
	return p.Secrets(text)
}

// identifiers are the fields that hold names and versions, which are on record anyway.
var identifiers = []string{"name", "image", "helm.sh/chart", "app.kubernetes.io/version"}

func (p place) isQuantity(text string) bool {
	if !slices.Contains([]string{"cpu", "memory", "storage"}, p.name) {
		return false
	}
	_, err := resource.ParseQuantity(text)
	return err == nil
}

func lineSet(text string) map[string]bool {
	lines := map[string]bool{}
	for line := range strings.SplitSeq(text, "\n") {
		lines[line] = true
	}
	return lines
}
