// Package redact keeps secrets out of the text that decklog records and prints.
package redact

import (
	"cmp"
	"encoding/base64"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/decklog/decklog/daemon/spec"
)

// Mask stands where something was removed.
const Mask = "[redacted]"

const (
	// Shorter strings match by chance, and masking them would give them away.
	minSecret = 4
	minValue  = 6
	// maxMessage keeps a message readable, and its event small.
	maxMessage = 2000
)

var (
	// The API server repeats a rejected object or patch in full, with live data
	// that no list of known secrets could cover.
	rejectedBody  = regexp.MustCompile(`(Invalid value: )(?:"(?:\{|map\[|&)(?:[^"\\]|\\.)*"?|(?:\{|map\[|\[\]byte).*)`)
	userinfo      = regexp.MustCompile(`([a-zA-Z][a-zA-Z0-9+.-]*://)[^/\s"']+@`)
	authorization = regexp.MustCompile(`(?i)(authorization: *(?:bearer|basic) +)[^\s"']+`)
	sensitiveName = regexp.MustCompile(`(?i)token|secret|passw|credential|(^|_)(key|pass|auth)$`)
)

// Redactor masks the secrets that it has been told of, and text that looks
// like a secret. Its zero value is ready, and safe for concurrent use.
type Redactor struct {
	mu      sync.Mutex
	secrets map[string]bool
	values  map[string]bool
	names   map[string]bool
}

// AddSecrets masks each secret wherever it occurs: as it is, line by line,
// quoted, or in base64.
func (r *Redactor) AddSecrets(secrets ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, secret := range secrets {
		add(&r.secrets, secret, minSecret)
	}
}

// AddEnv masks the values of those variables whose names suggest a secret.
func (r *Redactor) AddEnv(env []string) {
	for _, entry := range env {
		if name, value, _ := strings.Cut(entry, "="); sensitiveName.MatchString(name) && len(value) >= minValue {
			r.AddSecrets(value)
		}
	}
}

// AddValues masks the strings among a chart's values.
func (r *Redactor) AddValues(values spec.Values) { r.addValue("", values) }

func (r *Redactor) addValue(key string, value any) {
	switch value := value.(type) {
	case spec.Values:
		for key, v := range value {
			r.addValue(key, v)
		}
	case []any:
		for _, v := range value {
			r.addValue(key, v)
		}
	case string:
		r.mu.Lock()
		defer r.mu.Unlock()
		if sensitiveName.MatchString(key) {
			add(&r.values, value, minSecret)
		} else {
			add(&r.values, value, minValue)
		}
	}
}

// AddNames exempts a value that is part of the name of an object, since names
// are on record anyway. It exempts no secret.
func (r *Redactor) AddNames(names ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.names == nil {
		r.names = map[string]bool{}
	}
	for _, name := range names {
		r.names[name] = true
	}
}

func add(set *map[string]bool, text string, least int) {
	if *set == nil {
		*set = map[string]bool{}
	}
	if len(strings.TrimSpace(text)) < least {
		return
	}
	quoted := strconv.Quote(text)
	(*set)[text], (*set)[quoted[1:len(quoted)-1]], (*set)[base64.StdEncoding.EncodeToString([]byte(text))] = true, true, true
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); len(line) >= 2*least || line == strings.TrimSpace(text) {
			(*set)[line] = true
		}
	}
}

// Text returns text with its secrets masked.
func (r *Redactor) Text(text string) string {
	if text == "" {
		return ""
	}
	text = rejectedBody.ReplaceAllString(text, "${1}"+Mask)
	text = userinfo.ReplaceAllString(text, "${1}"+Mask+"@")
	text = authorization.ReplaceAllString(text, "${1}"+Mask)

	r.mu.Lock()
	defer r.mu.Unlock()
	var found []string
	for secret := range r.secrets {
		if strings.Contains(text, secret) {
			found = append(found, secret)
		}
	}
	for value := range r.values {
		if strings.Contains(text, value) && !r.inName(value) {
			found = append(found, value)
		}
	}
	// Longest first, or a secret that starts with another would keep its end.
	slices.SortFunc(found, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, secret := range found {
		pairs = append(pairs, secret, Mask)
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

func (r *Redactor) inName(value string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(r.names)), func(name string) bool { return strings.Contains(name, value) })
}

// Message is like Text, and also makes the text one line of bounded length.
func (r *Redactor) Message(text string) string {
	text = strings.Join(strings.Fields(r.Text(text)), " ")
	if len(text) <= maxMessage {
		return text
	}
	end := maxMessage
	for !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + " ..."
}
