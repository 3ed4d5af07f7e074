package secret

import (
	"regexp"
	"slices"
	"strings"

	"github.com/decklog/decklog/events"
)

// CredentialName is the pattern of the common names in a URL's query that suggest a credential.
const CredentialName = `[\w.-]*(?:token|secret|password|credential|signature|sig|(?:api|access)[_-]?key)`

// placeholder is the pattern of a variable, a token or a template.
const placeholder = `\$[A-Z_][A-Z0-9_]*|\$\{\w+\}|###ZARF_\w+###|\{\{[^{}]+\}\}`

var (
	scheme = regexp.MustCompile(`[a-zA-Z][a-zA-Z0-9+.-]*://`)
	// harmless is userinfo that holds no credential and that a command needs:
	// an SSH login, or a password that is only the name of a variable.
	harmless = regexp.MustCompile(`^(?:ssh://[^:]+|[^:]+://(?:[^:]*:)?(?:` + placeholder + `))@$`)

	// hostAndPort matches a text with a colon that may stand before a URL's path.
	hostAndPort = regexp.MustCompile(`:(?:\d{1,5}|\$\w+|###\w+###)[')]*$|^\[[\w:.%]+\]$|\$[({]|\{\{`)
	// likelyPassword matches what parses as a host and a path, but is more likely
	// to be credentials, as in ann:12/34@git.example.
	likelyPassword = regexp.MustCompile(`^[^./]*/[^/?@]+@[\w.-]+\.[a-zA-Z]+(?:[/:']|$)`)
	// pinned matches up to an @ that starts a git ref or a digest.
	pinned = regexp.MustCompile(`^[^@]*(?:\.git@|@sha\d+:)`)

	query = regexp.MustCompile(`\?[^\s"']+`)
	// parameter has a name that suggests a credential, and a value that is no
	// variable, token or template.
	parameter = regexp.MustCompile(`(?i)[?&](?:` + CredentialName + `|[\w.-]*(?:passwd|passphrase|pwd|jwt|sshkey)|pass)=([^$#{` + valueEnd + `][^` + valueEnd + `]*)`)
)

// valueEnd lists the characters that end a parameter's value, in a URL or in a shell.
const valueEnd = `\s&;|<>()\\` + "`"

// Credential is where a URL in a text has a credential, in bytes.
type Credential struct{ From, To int }

// FindUserinfo finds the user and password of each URL in a text, without the @
// after them. It does not parse, since passwords are often left unescaped.
func FindUserinfo(text string) []Credential {
	if !strings.Contains(text, "@") || !strings.Contains(text, "://") {
		return nil
	}
	// A scheme right after another is a user whose password starts with two slashes.
	schemes := slices.DeleteFunc(scheme.FindAllStringIndex(text, -1), func(match []int) bool {
		return strings.HasSuffix(text[:match[0]], "://")
	})
	var found []Credential
	for i, match := range schemes {
		rest := text[match[1]:]
		if i+1 < len(schemes) {
			rest = text[match[1]:schemes[i+1][0]]
		}
		if end := strings.IndexAny(rest, " \t\r\n\""); end >= 0 {
			rest = rest[:end]
		}
		if host := hostStart(rest); host > 1 {
			found = append(found, Credential{match[1], match[1] + host - 1})
		}
	}
	return found
}

// hostStart returns where the host starts in a URL that lacks its scheme.
func hostStart(url string) (start int) {
	for {
		rest := url[start:]
		authority, _, _ := strings.Cut(rest, "/")
		next := strings.Index(rest, "@")
		if next < 0 || next > len(authority) && !slashInPassword(url[:start], authority, rest) {
			return start
		}
		start += next + 1
	}
}

// slashInPassword reports whether the first slash in the rest of a URL is part
// of a password, and so does not start the path. The authority stands before it.
func slashInPassword(userinfo, authority, rest string) bool {
	switch {
	case !strings.Contains(userinfo+authority, ":"), pinned.MatchString(rest), strings.HasPrefix(authority, "localhost:"):
		return false
	case strings.Contains(authority, ":") && !hostAndPort.MatchString(authority):
		return true
	}
	return likelyPassword.MatchString(rest)
}

// FindParameters finds the values of those parameters of the URLs in a text whose names suggest a credential.
func FindParameters(text string) []Credential {
	if !strings.Contains(text, "?") {
		return nil
	}
	var found []Credential
	for _, q := range query.FindAllStringIndex(text, -1) {
		for _, match := range parameter.FindAllStringSubmatchIndex(text[q[0]:q[1]], -1) {
			found = append(found, Credential{q[0] + match[2], q[0] + match[3]})
		}
	}
	return found
}

// withoutCredentials cuts the credentials out of the URLs in a JSON text, but for those of onRemove actions, which run from the record.
func withoutCredentials(document []byte) []byte {
	return events.Rewrite(document, func(path []string, text string) string {
		var impliedScheme string
		switch {
		case slices.Contains(path, "onRemove"):
			return text
		case len(path) > 0 && path[len(path)-1] == "address": // a wait's, which is a URL without its scheme
			impliedScheme = "http://"
		}
		return strings.TrimPrefix(cutParameters(cutUserinfo(impliedScheme+text)), impliedScheme)
	})
}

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
