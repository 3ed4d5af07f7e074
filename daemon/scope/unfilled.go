package scope

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// ErrUnfilled is wrapped by the error for the token of a variable or a constant that does not exist.
var ErrUnfilled = errors.New("has no value")

// comment matches the start of a line, if a # outside of quotes begins a comment in it.
var comment = regexp.MustCompile(`^(?:#|(?:"[^"]*"|'[^']*'|[^"'])*\s#)`)

// unfilled returns the error for a token that names nothing, given the text before it.
// One in a comment does no harm, and those that are Zarf's own may be for another component.
func unfilled(name, before string) error {
	line := before[strings.LastIndexByte(before, '\n')+1:]
	if comment.Match(ReplaceTokens([]byte(line), "word")) {
		return nil
	}
	if variable, ok := strings.CutPrefix(name, "VAR_"); ok {
		return fmt.Errorf("the token ###ZARF_%s### %w, as the package does not declare that variable and no action before sets it; give --set %s=VALUE",
			name, ErrUnfilled, variable)
	}
	if strings.HasPrefix(name, "CONST_") {
		return fmt.Errorf("the token ###ZARF_%s### %w; add that constant to the package", name, ErrUnfilled)
	}
	return nil
}

// Awaiting returns a copy of the scope for a look ahead, when commands are yet to set some variables.
// One that has no value so far stands for its own token.
func (s *Scope) Awaiting(names []string) *Scope {
	ahead := s.Clone()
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
