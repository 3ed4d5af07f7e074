package redact

import (
	"slices"
	"strings"

	"github.com/decklog/decklog/events"
)

// minGuessed is the length from which a secret that only its place gave away is masked in other places too.
const minGuessed = 8

// nameFields are the fields of a definition or an action that decklog goes by, and that are on record anyway.
var nameFields = []string{
	"name", "releaseName", "namespace", "x-needs", "kind", "type", "key", "version", "architecture", "protocol",
	"images", "repos", "localPath", "stateAccess", events.BundleNameAnnotation, events.BundleVersionAnnotation,
}

// tokenFields are the fields of actions, constants and variables, into which tokens are filled.
var tokenFields = []string{"cmd", "env", "value", "default"}

// AddAction masks the secrets in an action's command and environment wherever else they occur, as in its output.
func (r *Redactor) AddAction(a events.Action) {
	for _, entry := range a.Env {
		if name, value, _ := strings.Cut(entry, "="); !isReference(value) {
			r.addNamed(name, value)
		}
	}
	for _, text := range append([]string{a.Cmd}, a.Env...) {
		r.addGuessed(text, slices.Concat(r.byForm(text), randomWords(text)))
	}
}

// addGuessed masks in other places what some spans of a text hold, unless that could stand there by chance.
func (r *Redactor) addGuessed(text string, spans []span) {
	for _, s := range spans {
		value := strings.Trim(text[s.from:s.to], `\"'`)
		if len(value) >= minGuessed && !plainWord.MatchString(value) && !strings.Contains(value, Mask) {
			r.AddSecrets(value)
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
	case SuggestsSecret(key) && !isReference(text):
		return []span{{0, len(text)}}
	case key == "env" && value != "" && SuggestsSecret(name) && !isReference(value):
		return []span{{len(name) + 1, len(text)}}
	}
	spans := slices.Concat(r.known(text, sensitive), r.byForm(text))
	if slices.Contains(tokenFields, key) {
		spans = append(spans, randomWords(text)...)
	}
	if key == "address" { // a URL without its scheme
		const scheme = "http://"
		for _, s := range urlCredentials(scheme + text) {
			spans = append(spans, span{s.from - len(scheme), s.to - len(scheme)})
		}
	}
	return spans
}
