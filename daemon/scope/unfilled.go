package scope

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// ErrUnfilled is wrapped by the error for a token that is malformed or names nothing.
var ErrUnfilled = errors.New("has no value")

// comment matches the start of a line, if a # outside of quotes begins a comment in it.
var comment = regexp.MustCompile(`^(?:#|(?:"[^"]*"|'[^']*'|[^"'])*\s#)`)

// optionalTokens are those of Zarf's own that stay as they are wherever they have no value.
var optionalTokens = []string{
	MarkerToken, "TEMP", "IPV6_ONLY", "REGISTRY_PROXY", "REGISTRY_MTLS_ENABLED", "AGENT_MUTATION_POLICY",
	"INJECTOR_IMAGE", "INJECTOR_HOSTPORT", "INJECTOR_PAYLOAD_CONFIGMAPS", "INJECTOR_SHASUM",
}

// unfilled returns the error for the token text[start:end], which has no value. One in a comment does no harm,
// those that are Zarf's own may be for another component, and one that a template completes is judged once it is rendered.
func unfilled(text string, start, end int) error {
	line, whole := text[strings.LastIndexByte(text[:start], '\n')+1:start], text[start:end]
	name := nameOf(whole)
	computed := name == "" && (strings.HasPrefix(text[end:], "{{") || strings.HasPrefix(text[end:], "%s"))
	switch {
	case computed, IsStateToken(name), slices.Contains(optionalTokens, name), comment.Match(ReplaceTokens([]byte(line), "word")):
		return nil
	case strings.HasPrefix(name, "VAR_"):
		return fmt.Errorf("the token %s %w, as the package does not declare that variable and no action before sets it; give --set %s=VALUE",
			whole, ErrUnfilled, strings.TrimPrefix(name, "VAR_"))
	case strings.HasPrefix(name, "CONST_"):
		return fmt.Errorf("the token %s %w; add that constant to the package", whole, ErrUnfilled)
	case strings.HasPrefix(name, "PKG_"), name == "COMPONENT_NAME":
		return fmt.Errorf("the token %s %w, as it is filled only in zarf.yaml; use a variable or a constant here", whole, ErrUnfilled)
	}
	return fmt.Errorf("the token %s %w; write ###ZARF_VAR_NAME### or ###ZARF_CONST_NAME###, with only capitals, digits and _ in the name", whole, ErrUnfilled)
}

// Awaiting returns a copy of the scope for a look ahead, when commands are yet to set some variables.
// One that has no value so far stands for its own token.
func (s *Scope) Awaiting(names []string) *Scope {
	ahead := s.snapshot()
	if ahead.Variables == nil {
		ahead.Variables = map[string]Variable{}
	}
	for _, name := range names {
		v, known := ahead.Variables[name]
		if !known {
			v.Value = "###ZARF_VAR_" + name + "###"
		}
		v.Omitted = false
		ahead.Variables[name] = v
	}
	return ahead
}
