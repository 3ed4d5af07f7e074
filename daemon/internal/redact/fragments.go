package redact

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

var (
	plainWord     = regexp.MustCompile(`^[A-Z]?[a-z]+$`)
	variableStart = regexp.MustCompile(`(?:\$\{?|###)ZARF_(?:[A-Z0-9]+_)+$`)
)

// fragments lists the pieces of a password that a parser or a template has cut up, and that
// a message holds: among what it quotes, and its words of no language.
func fragments(text string, isPiece func(string) bool) (spans []span) {
	inQuotes := func(s span) {
		if s.to-s.from >= minSecret && isPiece(text[s.from:s.to]) {
			spans = append(spans, s)
		}
	}
	visitQuoted(text, '"', inQuotes)
	visitQuoted(text, '\'', inQuotes)
	visitWords(text, func(s span) {
		if word := text[s.from:s.to]; isPiece(word) && !plainWord.MatchString(word) && !inVariable(text, s) {
			spans = append(spans, s)
		}
	})
	return spans
}

// inVariable reports whether a word is a later part of a variable's name, as LICENSE is of $ZARF_CONST_LICENSE_KEY.
func inVariable(text string, word span) bool {
	const longestName = 100
	return variableStart.MatchString(text[max(0, word.from-longestName):word.from])
}

// visitQuoted visits what stands between each pair of quotes. Between double ones, a backslash escapes all but a line end.
func visitQuoted(text string, quote byte, visit func(span)) {
	for at := 0; at < len(text); at++ {
		opening := strings.IndexByte(text[at:], quote)
		if opening < 0 {
			return
		}
		from := at + opening + 1
		for at = from; at < len(text) && text[at] != quote; at++ {
			if quote == '"' && text[at] == '\\' {
				if at++; at == len(text) || text[at] == '\n' {
					break
				}
			}
		}
		if at < len(text) && text[at] == quote {
			visit(span{from, at})
		}
	}
}

// visitWords visits each run of letters and digits that is long enough to be a value.
func visitWords(text string, visit func(span)) {
	for at := 0; at+minValue <= len(text); at++ {
		// Any such run that starts within the next few bytes holds the last of them.
		if last := at + minValue - 1; text[last] < utf8.RuneSelf && !inWord[text[last]] {
			at = last
			continue
		}
		from, length := at, 0
		for ; at < len(text); length++ {
			if text[at] < utf8.RuneSelf {
				if !inWord[text[at]] {
					break
				}
				at++
			} else if r, size := utf8.DecodeRuneInString(text[at:]); unicode.IsLetter(r) {
				at += size
			} else {
				break
			}
		}
		if length >= minValue {
			visit(span{from, at})
		}
	}
}

var inWord = func() (ascii [utf8.RuneSelf]bool) {
	for r := range rune(len(ascii)) {
		ascii[r] = unicode.IsLetter(r) || unicode.IsDigit(r)
	}
	return ascii
}()
