package onremove

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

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
	return !a.Template && !isMasked(a) && !slices.ContainsFunc(texts(a), token.MatchString)
}

// isMasked reports whether masking has altered what an action does.
func isMasked(a events.Action) bool {
	return slices.ContainsFunc(texts(a), func(text string) bool { return strings.Contains(text, events.Mask) })
}

// texts lists those fields of an action that decide what it does.
func texts(a events.Action) (all []string) {
	rewrite(a, func(text string) string {
		all = append(all, text)
		return text
	})
	return all
}

// rewrite returns an action with each of its [texts] changed.
func rewrite(a events.Action, change func(string) string) (changed events.Action) {
	// An action always encodes, and its strings stay strings.
	document, _ := json.Marshal(a)
	_ = json.Unmarshal(events.Rewrite(document, func(path []string, text string) string {
		if path[0] == "description" {
			return text
		}
		return change(text)
	}), &changed)
	return changed
}
