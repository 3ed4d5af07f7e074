package urlcred

import (
	"regexp"
	"strings"
)

// placeholder is the pattern of a variable, a token or a template.
const placeholder = `\$[A-Z_][A-Z0-9_]*|\$\{\w+\}|###ZARF_\w+###|\{\{[^{}]+\}\}`

var (
	// harmless is userinfo that holds no credential and that a command needs:
	// an SSH login, or a password that is only the name of a variable.
	harmless = regexp.MustCompile(`^(?:ssh://[^:]+|[^:]+://(?:[^:]*:)?(?:` + placeholder + `))@$`)
	// pinSuffix matches a trailing git ref or digest, whose @ is not the end of credentials.
	pinSuffix = regexp.MustCompile(`(\.git@[^@:]*|@sha\d+:[0-9a-f]+)$`)
	// quotedURL matches a URL in another program's output. Its credentials may hold quotes.
	quotedURL = regexp.MustCompile(scheme.String() + `(?:\S*@)?[^\s"']+`)
)

// Remove cuts the credentials out of the URLs in a text, and leaves URLs that still lead to the same place.
func Remove(text string) string { return cutParameters(cutUserinfo(text)) }

func cutUserinfo(text string) string {
	var clean strings.Builder
	done := 0
	for _, c := range FindUserinfo(text) {
		schemes := scheme.FindAllString(text[done:c.From], -1)
		before, userinfo := text[done:c.From], text[c.From:c.To+1]
		clean.WriteString(before)
		if harmless.MatchString(schemes[len(schemes)-1] + userinfo) {
			clean.WriteString(userinfo)
		}
		done = c.To + 1
	}
	return clean.String() + text[done:]
}

// cutParameters leaves a word for each value, since a server may read an empty parameter as no filter at all.
func cutParameters(text string) string {
	var clean strings.Builder
	done := 0
	for _, c := range FindParameters(text) {
		clean.WriteString(text[done:c.From] + "REDACTED")
		done = c.To
	}
	return clean.String() + text[done:]
}

// WithoutUserinfo returns one URL without its user and password, whatever they are.
func WithoutUserinfo(address string) string {
	prefix, rest := cutScheme(address)
	return prefix + rest[hostStart(rest):]
}

// Redact returns one URL as a message may show it: without its query, which may hold a token, and without
// anything that could be a credential. Unlike [Remove], it drops too much wherever there is doubt.
func Redact(address string) string {
	prefix, rest := cutScheme(address)
	pin := pinSuffix.FindString(rest)
	rest = strings.TrimSuffix(rest, pin)
	host := strings.LastIndex(rest, "@") + 1
	switch query := strings.Index(rest, "?"); {
	case query < 0:
		return prefix + rest[host:] + pin
	case query >= host:
		return prefix + rest[host:query]
	default: // either side of the @ may be the secret
		return prefix + "..."
	}
}

// RedactAll applies [Redact] to every URL in a text.
func RedactAll(text string) string { return quotedURL.ReplaceAllStringFunc(text, Redact) }

// cutScheme splits an address after its "://". One without a scheme has no prefix.
func cutScheme(address string) (prefix, rest string) {
	if name, rest, found := strings.Cut(address, "://"); found {
		return name + "://", rest
	}
	return "", address
}
