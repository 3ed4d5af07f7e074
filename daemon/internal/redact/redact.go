// Package redact keeps secrets out of the text that decklog records and prints.
package redact

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/projector/secret"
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

// The first group of each of these is what to mask.
var (
	// The API server repeats a rejected object or patch in full, with live data
	// that no list of known secrets could cover.
	rejectedBody  = regexp.MustCompile(`Invalid value: ("(?:\{|map\[|&)(?:[^"\\]|\\.)*"?|(?:\{|map\[|\[\]byte).*)`)
	userinfo      = regexp.MustCompile(`[a-zA-Z][a-zA-Z0-9+.-]*://([^/\s"']+)@`)
	parameter     = regexp.MustCompile(`(?i)[?&]` + secret.CredentialName + `=([\w%+/=.~-]+)`)
	authorization = regexp.MustCompile(`(?i)authorization"?: *\[?"?(?:bearer|basic) +([^\s"']+)`)
)

var sensitiveName = regexp.MustCompile(`(?i)token|secret|passw|credential|(^|_)(key|pass|auth)$`)

// Redactor masks the secrets that it has been told of, and text that looks
// like a secret. Its zero value is ready, and safe for concurrent use.
type Redactor struct {
	mu      sync.Mutex
	secrets map[string]bool
	values  map[string]bool
	names   map[string]bool
}

// AddSecrets masks each secret wherever it occurs: as it is, line by line,
// quoted, escaped for a URL, or in base64.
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

// AddDefaults masks those of a chart's own values whose keys suggest a secret.
// The rest is as public as the chart.
func (r *Redactor) AddDefaults(values spec.Values) {
	for key, value := range values {
		if nested, ok := value.(spec.Values); ok {
			r.AddDefaults(nested)
		} else if sensitiveName.MatchString(key) {
			r.AddValues(spec.Values{key: value})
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
	inGo := strconv.Quote(text)
	inJSON, _ := json.Marshal(text) // a string always encodes
	for _, form := range []string{
		text, inGo[1 : len(inGo)-1], string(inJSON[1 : len(inJSON)-1]), url.QueryEscape(text),
		base64.StdEncoding.EncodeToString([]byte(text)),
	} {
		(*set)[form] = true
	}
	// Inside longer base64, such as that of user:password or of a line with its
	// newline, a secret shows by its whole groups of three bytes.
	for skip := range 3 {
		if groups := (len(text) - skip) / 3; groups >= 2 {
			(*set)[base64.StdEncoding.EncodeToString([]byte(text[skip:skip+3*groups]))] = true
		}
	}
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); len(line) >= 2*least || line == strings.TrimSpace(text) {
			(*set)[line] = true
		}
	}
}

// span is a range of bytes to mask.
type span struct{ from, to int }

// Text returns text with its secrets masked.
func (r *Redactor) Text(text string) string { return mask(text, r.known(text, true)) }

// Secrets is like Text, but leaves values that are not known to be secret.
func (r *Redactor) Secrets(text string) string { return mask(text, r.known(text, false)) }

// mask hides some spans of a text, and whatever else looks like a secret.
func mask(text string, spans []span) string {
	// All are found before any is masked, or one mask could hide the start of
	// another secret and leave its end in the clear.
	for _, pattern := range []*regexp.Regexp{rejectedBody, userinfo, parameter, authorization} {
		for _, match := range pattern.FindAllStringSubmatchIndex(text, -1) {
			spans = append(spans, span{match[2], match[3]})
		}
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.from, b.from) })

	var masked strings.Builder
	done := 0
	for _, s := range spans {
		if s.from >= done {
			masked.WriteString(text[done:s.from] + Mask)
		}
		done = max(done, s.to)
	}
	return masked.String() + text[done:]
}

// known finds the secrets and values that the redactor has been told of.
func (r *Redactor) known(text string, valuesToo bool) []span {
	r.mu.Lock()
	defer r.mu.Unlock()
	var spans []span
	for secret := range r.secrets {
		spans = append(spans, occurrences(text, secret)...)
	}
	for value := range r.values {
		if found := occurrences(text, value); valuesToo && found != nil && !r.inName(value) {
			spans = append(spans, found...)
		}
	}
	return spans
}

func occurrences(text, secret string) []span {
	var spans []span
	for from := 0; ; from++ {
		i := strings.Index(text[from:], secret)
		if i < 0 {
			return spans
		}
		from += i
		spans = append(spans, span{from, from + len(secret)})
	}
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
	return strings.ToValidUTF8(text[:maxMessage], "") + " ..."
}
