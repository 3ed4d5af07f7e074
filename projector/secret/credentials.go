package secret

import (
	"slices"
	"strings"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/events/urlcred"
)

// withoutCredentials cuts the credentials out of the URLs in a JSON text, but for those of onRemove actions, which run from the record.
func withoutCredentials(document []byte) []byte {
	return events.Rewrite(document, func(path []string, text string) string {
		var impliedScheme string
		switch {
		case slices.Contains(path, "onRemove"):
			return text
		case len(path) > 0 && path[len(path)-1] == "address": // a wait's, which is a URL without its scheme
			impliedScheme = "http://"
		}
		return strings.TrimPrefix(urlcred.Remove(impliedScheme+text), impliedScheme)
	})
}
