package redact

import "strings"

// cues tells in one pass over a text which of up to 64 groups of words it holds, in any case. It
// spares most lines of a command's output all the patterns, which are a hundred times slower.
type cues struct {
	// byStart holds the words by the hash of their first two bytes, and thirds has a bit for each byte that may follow those.
	byStart [1 << 10][]cue
	thirds  [1 << 10]uint32
}

type cue struct {
	word  string
	group uint64
}

// caseless hashes a byte to five bits, the same in either case.
func caseless(b byte) uint { return uint(b & 31) }

// add takes the words of a group, which is one bit. Spaces part the words, and each has two bytes or more.
func (c *cues) add(group uint64, words string) {
	for word := range strings.FieldsSeq(words) {
		start := caseless(word[0])<<5 | caseless(word[1])
		c.byStart[start] = append(c.byStart[start], cue{word, group})
		if len(word) == 2 {
			c.thirds[start] = ^uint32(0)
		} else {
			c.thirds[start] |= 1 << caseless(word[2])
		}
	}
}

// in returns the groups of which a text holds a word.
func (c *cues) in(text string) (groups uint64) {
	for text = c.skip(text); len(text) >= 2; text = c.skip(text[1:]) {
		for _, cue := range c.byStart[caseless(text[0])<<5|caseless(text[1])] {
			size := len(cue.word)
			if size <= len(text) && caseless(text[size-1]) == caseless(cue.word[size-1]) && strings.EqualFold(text[:size], cue.word) {
				groups |= cue.group
			}
		}
	}
	return groups
}

// skip returns a text from the first three bytes that may start a word, or else its last two.
func (c *cues) skip(text string) string {
	if len(text) <= 2 {
		return text
	}
	start := caseless(text[0])<<5 | caseless(text[1])
	for at := 2; at < len(text); at++ {
		third := caseless(text[at])
		if c.thirds[start%(1<<10)]&(1<<third) != 0 {
			return text[at-2:]
		}
		start = start<<5 | third
	}
	return text[len(text)-2:]
}
