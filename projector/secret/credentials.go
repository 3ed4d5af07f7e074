package secret

import (
	"encoding/json"
	"regexp"
)

// CredentialName is the pattern of those names in a URL's query that suggest a credential.
const CredentialName = `[\w.-]*(?:token|secret|password|credential|signature|sig|(?:api|access)[_-]?key)`

var (
	jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

	userinfo = regexp.MustCompile(`([a-zA-Z][a-zA-Z0-9+.-]*://)[^/\s"\\]+@`)
	// harmless is userinfo that holds no credential and that a command needs:
	// an SSH login, or a password that is only the name of a variable.
	harmless = regexp.MustCompile(`^(?:ssh://[^:]+|[^:]+://(?:[^:]*:)?(?:\$[A-Z_][A-Z0-9_]*|\$\{\w+\}|###ZARF_\w+###|\{\{[^{}]+\}\}))@$`)

	query = regexp.MustCompile(`\?[^\s"']+`)
	// parameter has a name that suggests a credential, and a value that is no
	// variable, token or template.
	parameter = regexp.MustCompile(`(?i)([?&]` + CredentialName + `=)[\w%+/=.~-]+`)
)

// withoutCredentials cuts the credentials out of the URLs in a JSON text.
func withoutCredentials(document []byte) []byte {
	return jsonString.ReplaceAllFunc(document, func(quoted []byte) []byte {
		var text string
		if json.Unmarshal(quoted, &text) != nil {
			return quoted
		}
		if clean := cutCredentials(text); clean != text {
			quoted, _ = json.Marshal(clean) // a string always encodes
		}
		return quoted
	})
}

func cutCredentials(text string) string {
	text = userinfo.ReplaceAllStringFunc(text, func(match string) string {
		if harmless.MatchString(match) {
			return match
		}
		return userinfo.ReplaceAllString(match, "$1")
	})
	// A server may read an empty parameter as no filter at all.
	return query.ReplaceAllStringFunc(text, func(match string) string { return parameter.ReplaceAllString(match, "${1}REDACTED") })
}
