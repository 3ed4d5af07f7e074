package urlcred

import (
	"regexp"
	"slices"
	"strings"
)

// SecretName is the pattern of the common names in a URL's query that suggest a credential.
const SecretName = `[\w.-]*(?:token|secret|password|credential|signature|sig|(?:api|access)[_-]?key)`

// valueEnd lists the characters that end a parameter's value, in a URL or in a shell.
const valueEnd = `\s&;|<>()\\` + "`"

var (
	query = regexp.MustCompile(`\?[^\s"']+`)
	// parameter has a name that suggests a credential, and a value that is no
	// variable, token or template.
	parameter = regexp.MustCompile(`(?i)[?&](?:` + SecretName + `|[\w.-]*(?:passwd|passphrase|pwd|jwt|sshkey)|pass)=([^$#{` + valueEnd + `][^` + valueEnd + `]*)`)
)

// FindParameters finds the values of those parameters of the URLs in a text whose names suggest a credential.
func FindParameters(text string) []Span {
	if _, queries, hasQuery := strings.Cut(text, "?"); !hasQuery || !mayNameSecret(queries) {
		return nil
	}
	var found []Span
	for _, q := range query.FindAllStringIndex(text, -1) {
		for _, match := range parameter.FindAllStringSubmatchIndex(text[q[0]:q[1]], -1) {
			found = append(found, Span{q[0] + match[2], q[0] + match[3]})
		}
	}
	return found
}

// secretStems lists words of which each name that [parameter] matches holds one.
var secretStems = []string{"token", "secret", "pass", "credential", "sig", "key", "pwd", "jwt"}

// mayNameSecret spares the patterns most lines of an access log.
func mayNameSecret(text string) bool {
	text = strings.ToLower(strings.ToUpper(text)) // by way of capitals, as the pattern takes a long s for an s
	return slices.ContainsFunc(secretStems, func(stem string) bool { return strings.Contains(text, stem) })
}
