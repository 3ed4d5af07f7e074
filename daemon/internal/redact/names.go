package redact

import (
	"regexp"
	"slices"
	"strings"
)

// nameStems lists words of which each name that suggests a secret holds one.
const nameStems = "token secret pass cred conn webhook key pw psw pat pin psk jwt dsn salt bearer auth cookie otlp session"

// These lists are for a name in snake case.
var (
	// secretParts suggest a secret wherever they stand, secretWords between underscores, and the others at an end.
	secretParts = strings.Fields(`token secret passw passphrase passcode credential connstr conn_str connectionstr connection_str
		webhook_url slack_webhook teams_webhook discord_webhook chat_webhook
		apikey api_key accesskey access_key appkey app_key authkey auth_key licensekey license_key
		masterkey master_key privatekey private_key sshkey ssh_key`)
	secretWords    = strings.Fields("pass pwd pw psw pat pin psk jwt dsn cred creds salt bearer authorization")
	secretPrefixes = strings.Fields("bw_session op_session")
	secretSuffixes = strings.Fields("pass pwd rootpw bindpw cookie")
	otlpHeaders    = regexp.MustCompile(`otlp_(\w+_)?headers$`)
	// A key or an auth suggests a secret as the last word, or before a number or one of keyFormats.
	keyWords   = strings.Fields("key auth")
	keyFormats = strings.Fields("b64 base64 config content data header json pem")

	// The names that end in these only tell of a secret, or only look like one.
	harmlessLastWords = strings.Fields("name file path dir ttl length port type stdin")
	harmlessSuffixes  = strings.Fields("askpass ask_pass bypass by_pass compass com_pass topology_key")
	// groupLastWords end the key of a map that holds nothing but secrets.
	groupLastWords = strings.Fields("secrets passwords tokens credential credentials password")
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

// readName is asked about every key of a chart's values, and so uses no patterns where it can help it.
func readName(name string) hint {
	name = snakeCase(name)
	switch _, last := cutLastWord(name); {
	case slices.Contains(harmlessLastWords, last), holdsAny(name, strings.HasSuffix, harmlessSuffixes):
		return hintHarmless
	case slices.Contains(groupLastWords, last):
		return hintSecretGroup
	case allCues.in(name)&cueName != 0 && namesSecret(name):
		return hintSecret
	}
	return noHint
}

func namesSecret(name string) bool {
	for word := range strings.SplitSeq(name, "_") {
		if slices.Contains(secretWords, word) {
			return true
		}
	}
	rest, last := cutLastWord(name)
	if isNumber := last != "" && strings.Trim(last, "0123456789") == ""; isNumber || slices.Contains(keyFormats, last) {
		_, last = cutLastWord(rest)
	}
	return slices.Contains(keyWords, last) ||
		holdsAny(name, strings.Contains, secretParts) ||
		holdsAny(name, strings.HasPrefix, secretPrefixes) ||
		holdsAny(name, strings.HasSuffix, secretSuffixes) ||
		otlpHeaders.MatchString(name)
}

func holdsAny(name string, holds func(name, part string) bool, parts []string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return holds(name, part) })
}

func cutLastWord(name string) (rest, last string) {
	at := strings.LastIndexByte(name, '_')
	return name[:max(at, 0)], name[at+1:]
}

// snakeCase returns a name in lower case, with an underscore for each dot, hyphen and hump.
func snakeCase(name string) string {
	snake := make([]byte, 0, 64)
	for i, b := range []byte(name) {
		switch {
		case b == '.', b == '-':
			snake = append(snake, '_')
		case i > 0 && kindOf(b) == 'A' && (kindOf(name[i-1]) == 'a' || isDigit(name[i-1])):
			snake = append(snake, '_', b)
		default:
			snake = append(snake, b)
		}
	}
	return strings.ToLower(string(snake))
}
