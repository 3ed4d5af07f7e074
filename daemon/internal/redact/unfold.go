package redact

import (
	"encoding/binary"
	"strings"
)

func isBlank(b byte) bool { return b == ' ' || b == '\t' || b == '\r' || b == '\n' }

// folded reports whether unfolding leaves out a byte of a text.
func folded(text string, at int) bool {
	return isBlank(text[at]) && (at == 0 || isBlank(text[at-1]))
}

// unfold returns a text with one space for each run of white space, and none at
// its ends, since YAML folds and indents long strings.
func unfold(text string) string {
	if isFlat(text) {
		return text
	}
	text = strings.Trim(text, " \t\r\n")
	flat := make([]byte, 0, len(text))
	for at, b := range []byte(text) {
		if !isBlank(b) {
			flat = append(flat, b)
		} else if !folded(text, at) {
			flat = append(flat, ' ')
		}
	}
	return string(flat)
}

// isFlat reports whether a text has no control character, and spaces only alone and between other bytes.
// Every line of a command's output is put to it, so it looks at eight bytes at once.
func isFlat(text string) bool {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	// below sets the top bit of each byte that is less than a limit.
	below := func(bytes, limit uint64) uint64 { return ^(((bytes | tops) - limit*ones) | bytes) & tops }
	if strings.HasPrefix(text, " ") || strings.HasSuffix(text, " ") {
		return false
	}
	for ; len(text) >= 8; text = text[7:] { // they overlap, for two spaces at the seam
		bytes := binary.LittleEndian.Uint64([]byte(text[:8]))
		if blanks := below(bytes, ' '+1); blanks&(blanks<<8)|below(bytes, ' ') != 0 {
			return false
		}
	}
	for at := range len(text) {
		if text[at] < ' ' || text[at] == ' ' && text[at+1] == ' ' {
			return false
		}
	}
	return true
}

// refold turns places in a text's unfolded form into those in the text itself.
func refold(text string, spans []span) []span {
	if len(spans) == 0 {
		return nil
	}
	origins := make([]int, 0, len(text))
	for at := range len(text) {
		if !folded(text, at) {
			origins = append(origins, at)
		}
	}
	for i, s := range spans {
		spans[i] = span{origins[s.from], origins[s.to-1] + 1}
	}
	return spans
}
