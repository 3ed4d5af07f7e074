package redact

import (
	"regexp"
	"strings"
)

// nameStems lists words of which each name that suggests a secret holds one.
const nameStems = "token secret pass cred conn webhook key pw psw pat pin psk jwt dsn salt bearer auth cookie otlp session"

// These patterns read a name in snake case.
var (
	secretName = regexp.MustCompile(`token|secret|passw|passphrase|passcode|credential|conn(ection)?_?str|webhook_url|(slack|teams|discord|chat)_webhook` +
		`|(api|access|app|auth|license|master|private|ssh)_?key` +
		`|(^|_)(pass|pwd|pw|psw|pat|pin|psk|jwt|dsn|creds?|salt|bearer|authorization)(_|$)` +
		`|(^|_)(key|auth)(_(\d+|b64|base64|config|content|data|header|json|pem))?$` +
		`|(pass|pwd|rootpw|bindpw|cookie|otlp_(\w+_)?headers)$|^(bw|op)_session`)
	// harmlessName matches the names that only tell of a secret, or only look like one.
	harmlessName = regexp.MustCompile(`(^|_)(name|file|path|dir|ttl|length|port|type|stdin)$|(ask|by|com)_?pass$|topology_key$`)
	// secretGroup matches the key of a map that holds nothing but secrets.
	secretGroup = regexp.MustCompile(`(^|_)(secrets|passwords|tokens|credentials?|password)$`)

	camelHump = regexp.MustCompile(`([a-z0-9])([A-Z])|[.-]`)
)

// hint is what the name of an environment variable or of a key says about its value.
type hint int

const (
	noHint hint = iota
	hintHarmless
	hintSecret
	// hintSecretGroup is hintSecret, and also covers the entries of a map.
	hintSecretGroup
)

func (h hint) secret() bool { return h == hintSecret || h == hintSecretGroup }

// SuggestsSecret reports whether the name of a variable or of a key, such as DB_PASSWORD, says that its value is a secret.
func SuggestsSecret(name string) bool { return readName(name).secret() }

func readName(name string) hint {
	name = strings.ToLower(camelHump.ReplaceAllString(name, "${1}_${2}"))
	switch {
	case harmlessName.MatchString(name):
		return hintHarmless
	case secretGroup.MatchString(name):
		return hintSecretGroup
	case secretName.MatchString(name):
		return hintSecret
	}
	return noHint
}

// hints remembers what names say, since charts repeat their keys and are read
// many times. Its zero value is ready.
type hints map[string]hint

func (h *hints) of(name string) hint {
	const most = 10_000 // a command may print any number of names
	if *h == nil || len(*h) > most {
		*h = hints{}
	}
	if _, known := (*h)[name]; !known {
		(*h)[strings.Clone(name)] = readName(name)
	}
	return (*h)[name]
}
