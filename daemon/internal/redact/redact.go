// Package redact keeps secrets out of the text that decklog records and prints.
package redact

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/events/urlcred"
)

// Mask stands where something was removed.
const Mask = events.Mask

const (
	// Shorter strings match by chance, and masking them would give them away.
	minSecret = 4
	minValue  = 6
	// maxMessage keeps a message readable, and its event small.
	maxMessage = 2000
)

// Redactor masks the secrets that it has been told of, and text that looks
// like a secret. Its zero value is ready, and safe for concurrent use.
type Redactor struct {
	mu    sync.Mutex
	texts catalog
	names corpus
}

// AddSecrets masks each secret wherever it occurs: as it is, line by line,
// quoted, escaped, in base64, as YAML reads it, or in pieces.
func (r *Redactor) AddSecrets(secrets ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, text := range secrets {
		r.texts.add(text, secret)
		r.addURLPasswords(text)
	}
}

// AddFile is [Redactor.AddSecrets] for a secret that may be a file of settings. The passwords in it are masked on their own too.
func (r *Redactor) AddFile(text string) {
	r.AddSecrets(text)
	r.addGuessed(text, r.byForm(text))
}

// AddEnv masks the values of those variables whose names suggest a secret, and
// the passwords of the URLs in all of them.
func (r *Redactor) AddEnv(env []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		if SuggestsSecret(name) && name != "PWD" && name != "OLDPWD" {
			r.texts.add(value, secret)
		}
		r.addURLPasswords(value)
	}
}

// AddValues masks the strings and numbers among a chart's values.
func (r *Redactor) AddValues(values spec.Values) {
	r.mu.Lock()
	defer r.mu.Unlock()
	visitScalars(values, ordinaryValue, func(text string, in class) {
		r.texts.add(text, in)
		r.addURLPasswords(text)
	})
}

// AddDefaults masks those of a chart's own values whose keys suggest a secret.
// The rest is as public as the chart.
func (r *Redactor) AddDefaults(values spec.Values) {
	r.mu.Lock()
	defer r.mu.Unlock()
	visitScalars(values, ordinaryValue, func(text string, in class) {
		if in == sensitiveValue {
			r.texts.add(text, in)
		}
	})
}

// visitScalars visits each string and number in a value of some class, with the class that its key gives it.
func visitScalars(value any, in class, visit func(text string, in class)) {
	switch value := value.(type) {
	case nil, bool:
	case spec.Values:
		for key, v := range value {
			// In a container's env, the name stands beside the value.
			if key == "value" {
				if name, named := value["name"].(string); named {
					key = name
				}
			}
			visitScalars(v, classUnder(key, v, in), visit)
		}
	case []any:
		for _, v := range value {
			visitScalars(v, in, visit)
		}
	case string:
		visit(value, in)
	case float64:
		visit(decimal(value), in)
	default:
		visit(fmt.Sprint(value), in)
	}
}

// classUnder returns the class of the value under a key, in a map of some class.
func classUnder(key string, value any, ofMap class) class {
	_, nested := value.(spec.Values)
	switch hint := readName(key); {
	case hint == hintSecretGroup, hint == hintSecret && !nested:
		return sensitiveValue
	case hint == noHint && !nested:
		return ofMap
	}
	return ordinaryValue
}

func (r *Redactor) addURLPasswords(text string) {
	for _, c := range urlcred.FindUserinfo(text) {
		_, password, _ := strings.Cut(text[c.From:c.To], ":")
		decoded, _ := url.PathUnescape(password)
		r.texts.add(password, sensitiveValue)
		r.texts.add(decoded, sensitiveValue)
	}
}

// AddNames exempts a value that is part of the name of an object, since names
// are on record anyway. It exempts no secret.
func (r *Redactor) AddNames(names ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, name := range names {
		r.names.add(name)
	}
}

// Text returns text with its secrets masked: those that the redactor knows, and those that show by their form.
func (r *Redactor) Text(text string) string { return r.Lines()(text) }

// Lines returns a function that is like Text for the lines of one stream, each
// in its turn and without its end. It also masks what takes several lines, as a private key does.
// It masks what the others know too, which are for secrets that only this stream can hold.
func (r *Redactor) Lines(others ...*Redactor) func(string) string {
	f := finder{Redactor: r}
	// All are found before any is masked, or one mask could hide the start of
	// another secret and leave its end in the clear.
	return func(line string) string {
		spans := append(r.known(line, anyText), f.find(line)...)
		for _, other := range others {
			spans = append(spans, other.known(line, anyText)...)
		}
		return cover(line, spans)
	}
}

// Secrets is like Text, but of a chart's values it masks only those whose keys suggest a secret.
func (r *Redactor) Secrets(text string) string {
	return cover(text, append(r.known(text, sensitive), r.byForm(text)...))
}

// Told masks only the secrets that the redactor has been told of, for a user who has asked to see the others.
func (r *Redactor) Told(text string) string { return cover(text, r.known(text, secret)) }

// Identifier is like Secrets, for a name, a path or an image, which assigns nothing. It leaves short plain words:
// a Secret may hold the user name postgres, and the image of that name gives nothing away.
func (r *Redactor) Identifier(text string) string {
	const longestWord = 10
	known := slices.DeleteFunc(r.known(text, sensitive), func(s span) bool {
		return s.to-s.from <= longestWord && plainWord.MatchString(text[s.from:s.to])
	})
	return cover(text, append(known, inAnyPlace(text, allCues.in(text))...))
}

// Locate returns the start and the end of one place for each spelling of a secret in a text.
func (r *Redactor) Locate(text string) [][2]int {
	places, seen := [][2]int{}, set{}
	for _, s := range r.known(text, secret) {
		if spelling := text[s.from:s.to]; !seen[spelling] {
			seen[spelling], places = true, append(places, [2]int{s.from, s.to})
		}
	}
	return places
}

// Message is like Text, and also makes the text one line of bounded length.
func (r *Redactor) Message(text string) string {
	text = strings.Join(strings.Fields(r.Text(text)), " ")
	if len(text) <= maxMessage {
		return text
	}
	return strings.ToValidUTF8(text[:maxMessage], "") + " ..."
}

// known finds the texts of some classes that the redactor has been told of. Those include the secrets.
func (r *Redactor) known(text string, wanted class) (spans []span) {
	r.mu.Lock()
	defer r.mu.Unlock()
	flat := unfold(text)
	r.texts.find(flat, wanted, func(s span, in class) {
		if in&secret != 0 || !r.names.hasPart(flat[s.from:s.to]) {
			spans = append(spans, s)
		}
	})
	spans = refold(text, spans)
	if !r.texts.hasPasswords(wanted) {
		return spans
	}
	return append(spans, fragments(text, func(piece string) bool { return r.texts.hasPiece(piece, wanted) && !r.names.hasPart(piece) })...)
}

// cover puts the mask in place of some spans of a text, which may overlap.
func cover(text string, spans []span) string {
	if len(spans) == 0 {
		return text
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
