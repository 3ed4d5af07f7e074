package redact

import (
	"regexp"
	"strings"
)

var (
	keyStart  = regexp.MustCompile(`-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----`)
	base64Run = regexp.MustCompile(`[A-Za-z0-9+/=]{4,}`)
)

// privateKey follows a key in PEM over its lines. It counts how many more of them may go by without
// a long run of base64, so that a header which nothing ends does not hide the rest of the output.
type privateKey struct{ patience int }

// find returns the parts of a line that belong to a key.
func (k *privateKey) find(line string, mayStart bool) (spans []span) {
	const headerLines = 5
	for at := 0; k.patience > 0 || mayStart; {
		if k.patience == 0 {
			header := keyStart.FindStringIndex(line[at:])
			if header == nil {
				break
			}
			at += header[1]
		}
		body, _, ends := strings.Cut(line[at:], "-----END")
		if k.patience--; k.patience < 0 { // it has just started
			k.patience = headerLines
		}
		if ends || !strings.Contains(strings.TrimSpace(body), " ") && at == 0 {
			spans = append(spans, trimmed(line, at, at+len(body))...)
		}
		// A log may put words of its own on the key's lines.
		for _, run := range base64Run.FindAllStringIndex(body, -1) {
			if !plainWord.MatchString(body[run[0]:run[1]]) {
				spans = append(spans, span{at + run[0], at + run[1]})
			}
			if run[1]-run[0] >= minRandom {
				k.patience = headerLines
			}
		}
		if !ends {
			break
		}
		at, k.patience = at+len(body), 0
	}
	return spans
}
