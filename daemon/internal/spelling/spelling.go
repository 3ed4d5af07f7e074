// Package spelling finds the name that a misspelt one was meant to be. Case is ignored throughout.
package spelling

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
)

// envPrefix matches what a token or a command's environment has before a variable's name, and a user may copy with it.
var envPrefix = regexp.MustCompile(`^(?i:ZARF|TF)_(?i:VAR)_`)

// Suggest names the choice that word is probably a misspelling of, or else all of them.
func Suggest(word string, choices []string) string {
	if best := Nearest(word, choices); best != "" {
		return fmt.Sprintf("did you mean %q?", best)
	}
	return "use one of " + strings.Join(choices, ", ")
}

// Nearest returns the choice that word may be a misspelling of, or "". It is generous, and so only good for a hint.
func Nearest(word string, choices []string) string {
	best, limit := "", min(max(2, len(word)/3), len(word)-1)
	for _, choice := range choices {
		if d := distance(word, choice); d <= limit {
			best, limit = choice, d-1
		}
	}
	return best
}

// NearMiss returns the choice that word is close enough to for a refusal, or "": it is a [Slip], or up to a quarter of its letters differ.
func NearMiss(word string, choices []string) string {
	return nearestIf(word, choices, func(word, choice string) bool {
		return isSlip(word, choice) || distance(word, choice) <= len(word)/4
	})
}

// Slip returns the choice that word becomes if one letter is added, dropped or swapped with another, or "". It is
// for words that may well be meant for someone else, so it passes such pairs as API_URL and APP_URL.
func Slip(word string, choices []string) string {
	return nearestIf(word, choices, isSlip)
}

// nearestIf returns the nearest of the choices that are alike. Names that differ in a number, as DB1 and DB2 do, never are.
func nearestIf(word string, choices []string, alike func(word, choice string) bool) string {
	word = envPrefix.ReplaceAllString(word, "")
	digits := func(name string) string { return keep(name, unicode.IsDigit) }
	return Nearest(word, slices.DeleteFunc(slices.Clone(choices), func(choice string) bool {
		return digits(word) != digits(choice) || !alike(word, choice)
	}))
}

func isSlip(word, choice string) bool {
	const shortest = 4 // shorter words are too often one letter from another
	a, b := []rune(keep(word, unicode.IsLetter)), []rune(keep(choice, unicode.IsLetter))
	switch d := distance(string(a), string(b)); d {
	case 0:
		return true
	case 1:
		return len(a) != len(b) && max(len(a), len(b)) >= shortest
	default:
		slices.Sort(a)
		slices.Sort(b)
		return d == 2 && slices.Equal(a, b)
	}
}

// keep returns the characters of a class that a name has, in lower case.
func keep(name string, class func(rune) bool) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !class(r) }), "")
}

func distance(a, b string) int {
	return levenshtein.ComputeDistance(strings.ToLower(a), strings.ToLower(b))
}
