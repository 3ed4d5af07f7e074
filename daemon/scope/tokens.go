package scope

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
)

// ErrNoBuiltin is wrapped by the error for one of Zarf's own tokens that has no value.
var ErrNoBuiltin = errors.New("has no value, since decklog has found no state of `zarf init` in this cluster")

var (
	// token matches a token and its name. It also matches one that is malformed, in its case, its
	// letters or the number of its # signs, and then has no name.
	token = regexp.MustCompile(`###ZARF_([A-Z0-9_]+)###|###(?i:ZARF)[_-][\w-]*#{0,3}|##ZARF_[\w-]+###?`)
	// stateTokens are errors without Zarf's state. With it, those that are for other components stay as they are.
	stateTokens = []string{
		"STORAGE_CLASS", "REGISTRY", "REGISTRY_PORT", "NODEPORT", "REGISTRY_AUTH_PUSH", "REGISTRY_AUTH_PULL", "REGISTRY_SECRET", "HTPASSWD",
		"GIT_PUSH", "GIT_PULL", "GIT_AUTH_PUSH", "GIT_AUTH_PULL", "AGENT_CA", "AGENT_CRT", "AGENT_KEY", "SEED_REGISTRY",
	}
)

// IsStateToken reports whether a name, such as REGISTRY, is that of a token which [Scope.SetState] fills.
func IsStateToken(name string) bool { return slices.Contains(stateTokens, name) }

// nameOf returns a token's name, such as VAR_PORT, or "" if the token is malformed.
func nameOf(whole string) string { return token.FindStringSubmatch(whole)[1] }

// HasToken reports whether [Scope.Tokens] may change or refuse a text.
func HasToken(text []byte) bool { return token.Match(text) }

// ReplaceTokens puts the same word in the place of every token.
func ReplaceTokens(text []byte, word string) []byte {
	return token.ReplaceAllLiteral(text, []byte(word))
}

// Tokens replaces the ###ZARF_...### tokens in a text, in one pass and without
// quoting. A token that is malformed or names nothing is an error, unless it
// stands in a comment. One of Zarf's own that is for another component stays as it is.
func (s *Scope) Tokens(text string) (string, error) {
	var out strings.Builder
	done := 0
	for _, match := range token.FindAllStringIndex(text, -1) {
		before, whole := text[done:match[0]], text[match[0]:match[1]]
		name := nameOf(whole)
		v, known := s.lookup(name)
		if _, hasState := s.Builtins["REGISTRY"]; !known && !hasState && slices.Contains(stateTokens, name) {
			return "", fmt.Errorf("the token %s %w; write the value itself, or use a variable", whole, ErrNoBuiltin)
		} else if !known {
			if err := unfilled(text, match[0], match[1]); err != nil {
				return "", err
			}
			v.Value = whole
		}
		value, err := v.text()
		if err != nil {
			return "", fmt.Errorf("the token %s: %w", whole, err)
		}
		if v.AutoIndent {
			column := len(before) - strings.LastIndexByte(before, '\n') - 1
			value = strings.ReplaceAll(value, "\n", "\n"+strings.Repeat(" ", column))
		}
		out.WriteString(before)
		out.WriteString(value)
		done = match[1]
	}
	out.WriteString(text[done:])
	return out.String(), nil
}

// CheckTokens returns the first [ErrUnfilled] that [Scope.Tokens] would meet. It needs neither Zarf's state nor a variable's file.
func (s *Scope) CheckTokens(text string) error {
	for _, match := range token.FindAllStringIndex(text, -1) {
		name := nameOf(text[match[0]:match[1]])
		if _, known := s.lookup(name); known {
			continue
		}
		if err := unfilled(text, match[0], match[1]); err != nil {
			return err
		}
	}
	return nil
}

func (s *Scope) lookup(name string) (v Variable, known bool) {
	if name, ok := strings.CutPrefix(name, "VAR_"); ok {
		v, known = s.Variables[name]
	} else if name, ok := strings.CutPrefix(name, "CONST_"); ok {
		v, known = s.Constants[name]
	} else {
		v.Value, known = s.Builtins[name]
	}
	return v, known
}

func (v Variable) text() (string, error) {
	if !v.File || v.Value == "" {
		return v.Value, nil
	}
	content, err := os.ReadFile(v.Value)
	return string(content), err
}
