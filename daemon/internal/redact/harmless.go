package redact

import (
	"regexp"
	"strings"
)

var (
	// reference matches a value that only names a variable, a token or a template, or that runs a command.
	reference = regexp.MustCompile(`^\\?["']?(?:(?:[^:@\s]*:)?(?:\$(?:[A-Z0-9_]+|[A-Za-z_]+)|\$\{\w+\}?|###ZARF_\w+###|\{\{[^{}]+\}\})\\?["']?|(?:\$\(|` + "`" + `).*)$`)
	// standIn matches the path of a file, and what a text puts in the place of a secret.
	standIn = regexp.MustCompile(`^(?:[.~]{0,2}/[a-z0-9_./-]*|<[A-Za-z_-]+>?|\*+|\.\.\.|realm=.*|)$`)
	// sentenceWord matches a word of a message, such as Get, ImagePullBackOff, spec.data or 401.
	sentenceWord = regexp.MustCompile(`^(?:(?:(?:[A-Z][a-z]+)+|[a-z]+|\d{1,3})(?:[./]|$))+$`)
)

// harmlessWords are what settings and messages say of a secret, and the schemes of a header.
var harmlessWords = func() (words set) {
	words.add(strings.Fields(`true false yes no on off null nil none empty enabled disabled set unset optional required
		bearer basic token tokens auth authentication
		a an the is was has have does and or to for in if not cannot can't could must should may will
		expired invalid missing denied failed error unauthorized forbidden unknown unexpected unsupported unable
		incorrect wrong bad rejected revoked mismatch timeout timed exit eof oauth2 x509 waiting
		ok valid found created updated changed unchanged configured deleted saved stored refreshed renewed rotated generated
		run see use kubectl value`)...)
	return words
}()

func isReference(value string) bool { return reference.MatchString(value) }

// isHarmless reports whether what stands in a secret's place is none.
func isHarmless(value string) bool {
	bare := strings.Trim(value, closers)
	return harmlessWords[strings.ToLower(strings.TrimRight(bare, ".!"))] || strings.HasPrefix(strings.TrimLeft(value, `\"'`), Mask) ||
		standIn.MatchString(bare) || isReference(value) || isReference(strings.TrimRight(value, closers))
}

// isSentence reports whether a name and its colon are part of a message that goes on,
// as in "read the secret: connection refused", and no entry of a file.
func (f *finder) isSentence(line string, name, value span, startsLine bool) bool {
	rest := strings.TrimLeft(line[value.to:], ":,")
	next := strings.TrimLeft(rest, ` "'(`)
	if !strings.HasPrefix(rest, " ") || next == "" || !isLetter(next[0]) && !isDigit(next[0]) && next[0] != '/' {
		return false
	}
	return f.isObjectName(line[name.from:name.to]) || !startsLine && sentenceWord.MatchString(line[value.from:value.to])
}

// isObjectName reports whether a word is the name of a release or an object, such as external-secrets.
func (r *Redactor) isObjectName(word string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.names.members[word] && strings.Contains(word, "-")
}
