package redact

import "strings"

// cues tells in one pass over a text which of up to 64 groups of words it holds, in any case. It
// spares most lines of a command's output all the patterns, which are a hundred times slower.
type cues struct {
	byStart [1 << 10][]cue
}

type cue struct {
	word  string
	group uint64
}

// cueStart hashes the first two bytes of a text, to the same in either case.
func cueStart(text string) int { return int(text[0]&31)<<5 | int(text[1]&31) }

// add takes the words of a group, which is one bit. Spaces part the words, and each has two bytes or more.
func (c *cues) add(group uint64, words string) {
	for word := range strings.FieldsSeq(words) {
		c.byStart[cueStart(word)] = append(c.byStart[cueStart(word)], cue{word, group})
	}
}

// in returns the groups of which a text holds a word.
func (c *cues) in(text string) (groups uint64) {
	for ; len(text) >= 2; text = text[1:] {
		for _, cue := range c.byStart[cueStart(text)] {
			size := len(cue.word)
			if size <= len(text) && text[size-1]&31 == cue.word[size-1]&31 && strings.EqualFold(text[:size], cue.word) {
				groups |= cue.group
			}
		}
	}
	return groups
}
