package onremove

import (
	"regexp"
	"slices"
	"strings"

	"github.com/decklog/decklog/daemon/internal/reference"
	"github.com/decklog/decklog/events"
)

var (
	// cutParameter matches what an earlier decklog left of a credential in a URL's query.
	cutParameter = regexp.MustCompile(`[?&][\w.-]+=REDACTED\b`)
	// authority matches what stands between a URL's scheme and its path.
	authority = regexp.MustCompile(`[a-zA-Z]://([^/\s"']+)`)
)

// wasCut reports whether an earlier decklog took a credential out of a text.
func wasCut(text string) bool { return cutParameter.MatchString(text) }

// mayBeCut reports whether a text has a URL without a user, from which an earlier decklog may have cut one.
func mayBeCut(text string) bool {
	return slices.ContainsFunc(authority.FindAllStringSubmatch(text, -1), func(match []string) bool { return !strings.Contains(match[1], "@") })
}

// StandsAlone reports whether an action, as an event holds it, is all that a shell needs: no mask, token or template.
func StandsAlone(a events.Action) bool {
	return !a.Template && !isMasked(a) && !slices.ContainsFunc(reference.Texts(a), reference.Token.MatchString)
}

// isMasked reports whether masking has altered what an action does.
func isMasked(a events.Action) bool {
	return slices.ContainsFunc(reference.Texts(a), func(text string) bool { return strings.Contains(text, events.Mask) })
}
