package source

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// suggest names the choice that word is probably a misspelling of, or else all of them.
func suggest(word string, choices []string) string {
	if best := nearest(word, choices); best != "" {
		return fmt.Sprintf("did you mean %q?", best)
	}
	return "use one of " + strings.Join(choices, ", ")
}

// nearest returns the choice that word is probably a misspelling of, or "".
func nearest(word string, choices []string) string {
	best, limit := "", min(max(2, len(word)/3), len(word)-1)
	for _, choice := range choices {
		if distance := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(choice)); distance <= limit {
			best, limit = choice, distance-1
		}
	}
	return best
}
