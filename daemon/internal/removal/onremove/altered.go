package onremove

import (
	"regexp"
	"slices"
	"strings"

	"github.com/decklog/decklog/daemon/internal/reference"
	"github.com/decklog/decklog/events"
)

// redactedParameter matches what an earlier decklog left of a credential in a URL's query.
var redactedParameter = regexp.MustCompile(`[?&][\w.-]+=REDACTED\b`)

// lostCredential reports whether an earlier decklog took a credential out of a text.
func lostCredential(text string) bool { return redactedParameter.MatchString(text) }

// StandsAlone reports whether an action, as an event holds it, is all that a shell needs: no mask, token or template.
func StandsAlone(a events.Action) bool {
	return !a.Template && !isMasked(a) && !slices.ContainsFunc(reference.Texts(a), reference.Token.MatchString)
}

// isMasked reports whether masking has altered what an action does.
func isMasked(a events.Action) bool {
	return slices.ContainsFunc(reference.Texts(a), func(text string) bool { return strings.Contains(text, events.Mask) })
}
