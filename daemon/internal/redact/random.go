package redact

import (
	"regexp"
	"strings"
)

// minRandom is the length from which a word can be told to be random.
const minRandom = 20

var (
	longWord = regexp.MustCompile(`[A-Za-z0-9+_-][A-Za-z0-9+/_-]{19,}=*`)
	// hexKey has the lengths that keys have. Those of commits and digests, 40 and 64, are left out.
	hexKey = regexp.MustCompile(`^(?:[0-9a-f]{32}|[0-9a-f]{48})$`)
)

// randomWords finds the long words that look generated. A token that was filled in when
// a package was built, or that an earlier writer recorded, has lost the name that told of it.
func randomWords(text string) (spans []span) {
	for _, match := range longWord.FindAllStringIndex(text, -1) {
		from, word := match[0], text[match[0]:match[1]]
		if isRandom(word) {
			spans = append(spans, span{from, match[1]})
			continue
		}
		for part := range strings.SplitSeq(word, "/") { // it may be a path
			if isRandom(part) {
				spans = append(spans, span{from, from + len(part)})
			}
			from += len(part) + 1
		}
	}
	return spans
}

// isRandom reports whether a word is a key in hex, or goes between small letters, capitals and digits more often than names do.
func isRandom(word string) bool {
	if len(word) < minRandom {
		return false
	}
	var capitals, small, changes int
	for i := range len(word) {
		kind := kindOf(word[i])
		switch kind {
		case 'A':
			capitals++
		case 'a':
			small++
		}
		// A capital before a small letter starts a word of a name.
		if before := kindOf(word[max(i-1, 0)]); before != kind && before != 0 && kind != 0 && (before != 'A' || kind != 'a') {
			changes++
		}
	}
	return hexKey.MatchString(word) || min(capitals, small)*8 >= len(word) && changes*4 >= len(word)
}

// kindOf returns a, A or 0 for a small letter, a capital or a digit, and zero for any other byte.
func kindOf(b byte) byte {
	switch {
	case isDigit(b):
		return '0'
	case !isLetter(b):
		return 0
	case b >= 'a':
		return 'a'
	}
	return 'A'
}
