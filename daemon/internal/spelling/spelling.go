// Package spelling finds the name that a misspelt one was meant to be. Case is ignored throughout.
package spelling

import (
	"fmt"
	"math/bits"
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

// Nearest is [Choices.Nearest] for a single word.
func Nearest(word string, choices []string) string { return Among(choices).Nearest(word) }

// NearMiss is [Choices.NearMiss] for a single word.
func NearMiss(word string, choices []string) string { return Among(choices).NearMiss(word) }

// Slip is [Choices.Slip] for a single word.
func Slip(word string, choices []string) string { return Among(choices).Slip(word) }

// Choices are the names that words may have been meant to be, prepared so that a word is measured against few of them.
type Choices struct {
	all []name
	// byDigits groups them by their digits. Names that differ in a number, as DB1 and DB2 do, are never alike.
	byDigits map[string][]name
}

// name is a word or a choice, with a bit for each letter that it has. Letters may share a bit.
type name struct {
	text    string
	letters uint64
}

func nameOf(text string) name {
	n := name{text: text}
	for _, letter := range keep(text, unicode.IsLetter) {
		n.letters |= 1 << (letter % 64)
	}
	return n
}

// leastDistance returns a bound below the distance of two names, since an edit brings in at most one letter.
func (n name) leastDistance(other name) int {
	return max(bits.OnesCount64(n.letters&^other.letters), bits.OnesCount64(other.letters&^n.letters))
}

// Among prepares some choices. Of two that are as near to a word, the earlier wins.
func Among(choices []string) Choices {
	c := Choices{byDigits: map[string][]name{}}
	for _, text := range choices {
		choice, digits := nameOf(text), keep(text, unicode.IsDigit)
		c.all = append(c.all, choice)
		c.byDigits[digits] = append(c.byDigits[digits], choice)
	}
	return c
}

// AmongMissing is [Among] for the choices that are not keys of given, since a word is hardly meant as a name that is given too.
func AmongMissing[V any](choices []string, given map[string]V) Choices {
	return Among(slices.DeleteFunc(slices.Clone(choices), func(choice string) bool {
		_, isGiven := given[choice]
		return isGiven
	}))
}

// Nearest returns the choice that word may be a misspelling of, or "". It is generous, and so only good for a hint.
func (c Choices) Nearest(word string) string { return nearest(nameOf(word), c.all) }

func nearest(word name, choices []name) string {
	best, limit := "", min(max(2, len(word.text)/3), len(word.text)-1)
	for _, choice := range choices {
		if word.leastDistance(choice) > limit {
			continue
		}
		if d := distance(word.text, choice.text); d <= limit {
			best, limit = choice.text, d-1
		}
	}
	return best
}

// NearMiss returns the choice that word is close enough to for a refusal, or "": it is a [Choices.Slip], or up to a quarter of its letters differ.
func (c Choices) NearMiss(word string) string {
	return c.nearestIf(word, func(word, choice name) bool {
		limit := len(word.text) / 4
		return isSlip(word, choice) || word.leastDistance(choice) <= limit && distance(word.text, choice.text) <= limit
	})
}

// Slip returns the choice that word becomes if one letter is added, dropped or swapped with another, or "". It is
// for words that may well be meant for someone else, so it passes such pairs as API_URL and APP_URL.
func (c Choices) Slip(word string) string { return c.nearestIf(word, isSlip) }

// nearestIf returns the nearest of the choices that are alike.
func (c Choices) nearestIf(text string, isAlike func(word, choice name) bool) string {
	choices := c.byDigits[keep(text, unicode.IsDigit)]
	if len(choices) == 0 {
		return ""
	}
	word := nameOf(envPrefix.ReplaceAllString(text, ""))
	var alike []name
	for _, choice := range choices {
		if isAlike(word, choice) {
			alike = append(alike, choice)
		}
	}
	return nearest(word, alike)
}

func isSlip(word, choice name) bool {
	if word.leastDistance(choice) > 1 {
		return false
	}
	const shortest = 4 // shorter words are too often one letter from another
	a, b := []rune(keep(word.text, unicode.IsLetter)), []rune(keep(choice.text, unicode.IsLetter))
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

// keep returns the characters of a class that a text has, in lower case.
func keep(text string, class func(rune) bool) string {
	return strings.Map(func(r rune) rune {
		if !class(r) {
			return -1
		}
		return r
	}, strings.ToLower(text))
}

func distance(a, b string) int {
	return levenshtein.ComputeDistance(strings.ToLower(a), strings.ToLower(b))
}
