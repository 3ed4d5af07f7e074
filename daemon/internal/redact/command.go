package redact

import (
	"regexp"
	"slices"
	"strings"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector/secret"
)

// minGuessed is the length from which a secret that only its place gave away is masked in other places too.
const minGuessed = 8

var (
	// nameFields are the fields of a definition or an action that decklog goes by, and that are on record anyway.
	nameFields = []string{
		"name", "releaseName", "namespace", "x-needs", "kind", "type", "key", "version", "architecture", "protocol",
		"images", "repos", "localPath", "stateAccess", events.BundleNameAnnotation, events.BundleVersionAnnotation,
	}

	// reference matches a value that only names a variable, a token or a template.
	reference = regexp.MustCompile(`^["']?(?:(?:[^:@\s]*:)?(?:\$\w+|\$\{\w+\}|###ZARF_\w+###|\{\{[^{}]+\}\})["']?|\$\(.*)$`)

	// logins match the ways in which commands take a credential without naming it. The group is what to mask.
	logins = []*regexp.Regexp{
		regexp.MustCompile(`(?i)\b(?:bearer|authorization: *token) +([^\s"']+)`),
		regexp.MustCompile(`\s(?:-u|--user|--proxy-user)[ =]?["']?[^\s:"'-]*:([^\s"']+)`),
		regexp.MustCompile(`\b(?:mysql|mariadb)[\w-]*\s(?:[^\n|;&]*\s)?-p(\S+)`),
		regexp.MustCompile(`\b(?:login|sshpass)\s(?:[^\n|;&]*?\s)?-p +(\S+)`),
		regexp.MustCompile(`\bredis-cli\s(?:[^\n|;&]*\s)?-a +(\S+)`),
		regexp.MustCompile(`(?i)\b(?:password|identified by) +'([^']+)'`),
		regexp.MustCompile(`\baws configure set \S*(?:secret|token)\S* +(\S+)`),
		regexp.MustCompile(`\becho +(?:-n +)?(\S+) *\|[^\n|;&]*--password-stdin`),
	}
	// assignedName matches a name and the sign after it, and assignedValue what follows that. They are
	// apart so that one assignment may hold another, as --from-literal=password=X does.
	assignedName  = regexp.MustCompile(`([A-Za-z][\w.-]*)\\?["']? *[:=] *`)
	assignedValue = regexp.MustCompile(`^(?:\\"[^"\n]+"|"[^"\n]+"|'[^'\n]+'|[^\s"'{\[|>/][^\s"';]*)`)
)

// AddAction masks the secrets in an action's command and environment wherever else they occur, as in its output.
func (r *Redactor) AddAction(a events.Action) {
	for _, entry := range a.Env {
		if name, value, _ := strings.Cut(entry, "="); !reference.MatchString(value) {
			r.addNamed(name, value)
		}
	}
	for _, text := range append([]string{a.Cmd}, a.Env...) {
		for _, s := range r.guessed(text) {
			value := strings.Trim(text[s.from:s.to], `\"'`)
			if len(value) >= minGuessed && !plainWord.MatchString(value) && !strings.Contains(value, Mask) {
				r.AddSecrets(value)
			}
		}
	}
}

// Command masks a command as an event holds it.
func (r *Redactor) Command(text string) string { return cover(text, r.inField("cmd", text)) }

// inField finds the secrets in a field of a definition or an action, or in a user's message.
func (r *Redactor) inField(key, text string) []span {
	name, value, _ := strings.Cut(text, "=")
	switch {
	case text == "" || slices.Contains(nameFields, key):
		return urlCredentials(text)
	case r.IsSecretName(key) && !reference.MatchString(text):
		return []span{{0, len(text)}}
	case key == "env" && value != "" && r.IsSecretName(name) && !reference.MatchString(value):
		return []span{{len(name) + 1, len(text)}}
	}
	spans := slices.Concat(r.known(text, &r.values.sensitiveForms), r.guessed(text))
	if key == "address" { // a URL without its scheme
		const scheme = "http://"
		for _, s := range urlCredentials(scheme + text) {
			spans = append(spans, span{s.from - len(scheme), s.to - len(scheme)})
		}
	}
	return spans
}

// guessed finds what is a secret by its form or its place in a command.
func (r *Redactor) guessed(text string) []span {
	spans := slices.Concat(suspects(text), r.assigned(text))
	for _, pattern := range logins {
		for _, match := range pattern.FindAllStringSubmatchIndex(text, -1) {
			spans = append(spans, span{match[2], match[3]})
		}
	}
	for _, match := range assignedName.FindAllStringSubmatchIndex(text, -1) {
		name, value := text[match[2]:match[3]], assignedValue.FindString(text[match[1]:])
		if value != "" && name != "key" && r.IsSecretName(name) {
			spans = append(spans, span{match[1], match[1] + len(value)})
		}
	}
	return slices.DeleteFunc(spans, func(s span) bool { return isHarmless(text, s) })
}

// urlCredentials finds the credentials in the URLs of a text.
func urlCredentials(text string) (spans []span) {
	for _, c := range slices.Concat(secret.FindUserinfo(text), secret.FindParameters(text)) {
		if s := (span{c.From, c.To}); !isHarmless(text, s) {
			spans = append(spans, s)
		}
	}
	return spans
}

// isHarmless reports whether what stands in a secret's place is a reference, an SSH login or the scheme of a header.
func isHarmless(text string, s span) bool {
	found := text[s.from:s.to]
	isLogin := strings.HasSuffix(text[:s.from], "ssh://") && !strings.Contains(found, ":")
	isScheme := slices.Contains([]string{"bearer", "basic", "token"}, strings.ToLower(found))
	return isLogin || isScheme || reference.MatchString(found)
}
