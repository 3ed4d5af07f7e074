package compose

import (
	"regexp"
	"slices"
	"strings"

	"github.com/decklog/decklog/daemon/internal/redact"
	"github.com/decklog/decklog/daemon/internal/source/diag"
	"github.com/decklog/decklog/daemon/internal/source/zarfyaml"
)

var buildToken = regexp.MustCompile(`###ZARF_PKG_(?:ARCH|(?:TMPL|VAR)_([A-Z0-9_]+))###`)

// Tokens replaces the build-time tokens in a definition.
type Tokens struct {
	values       map[string]string
	architecture string
	// unset holds the names already reported as having no value.
	unset map[string]bool
	errs  diag.Errors
}

// Fill replaces the tokens in a text. A nil t, which a v1beta1 source has, leaves them.
func (t *Tokens) Fill(text string, at diag.Position) string {
	if t == nil {
		return text
	}
	return buildToken.ReplaceAllStringFunc(text, func(token string) string {
		name := buildToken.FindStringSubmatch(token)[1]
		if name == "" {
			return t.architecture
		}
		value, ok := t.values[name]
		if !ok && !t.unset[name] {
			t.unset[name] = true
			t.errs.Addf(at, "the token %s has no value; give --create-set %s=VALUE", token, name)
		}
		return value
	})
}

// Secrets returns the values of the build-time tokens whose names suggest a secret. The receiver may be nil.
func (t *Tokens) Secrets() (values []string) {
	if t == nil {
		return nil
	}
	for name, value := range t.values {
		if redact.SuggestsSecret(name) {
			values = append(values, value)
		}
	}
	slices.Sort(values)
	return values
}

// fillDefinition returns a copy of a definition with its tokens filled. The onCreate
// actions keep theirs until they run, so that the values are not shown or recorded.
func (t *Tokens) fillDefinition(d *zarfyaml.Definition) *zarfyaml.Definition {
	for i, c := range d.Components {
		d.Components[i] = zarfyaml.Rewrite(c, func(text string, _ diag.Position) string {
			return strings.ReplaceAll(text, "###ZARF_COMPONENT_NAME###", c.Name)
		})
	}
	filled := zarfyaml.Rewrite(*d, t.Fill)
	for i, c := range d.Components {
		filled.Components[i].Actions.OnCreate = c.Actions.OnCreate
	}
	return &filled
}

// tokenNamesIn lists the names of the build-time tokens in a definition's text.
func tokenNamesIn(text []byte) (names []string) {
	for _, match := range buildToken.FindAllSubmatch(text, -1) {
		if name := string(match[1]); name != "" {
			names = append(names, name)
		}
	}
	return names
}
