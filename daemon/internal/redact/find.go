package redact

import (
	"regexp"
	"slices"
	"strings"

	"github.com/decklog/decklog/projector/secret"
)

// span is a range of bytes to mask.
type span struct{ from, to int }

// quotations match where a program repeats its input, which no list of known
// secrets could cover. The first group of each is what to mask. Each starts with plain text,
// so that a text without that costs little.
var quotations = []*regexp.Regexp{
	// The API server repeats a rejected object or patch in full, with live data.
	regexp.MustCompile(`Invalid value: ("(?:\{|map\[|&)(?:[^"\\]|\\.)*"?|(?:\{|map\[|\[\]byte).*)`),

	// The parsers of YAML, JSON and URLs repeat the piece at which they stopped.
	regexp.MustCompile(`anchor '([\w-]+)' (?:referenced|value contains itself)`),
	regexp.MustCompile("(?s)cannot (?:unmarshal|decode) \\S+ `(.*?)` (?:into|as a) "),
	regexp.MustCompile(`invalid (?:map key|Yaml document separator): (.*)`),
	regexp.MustCompile(`unsupported map key of type: (.*)`),
	regexp.MustCompile(`cannot unmarshal number (\S+) into `),
	regexp.MustCompile(`invalid (?:port|URL escape) "((?:[^"\\]|\\.)+)"`),
}

// shapes match the secrets that can be told by their form. They are written like the quotations.
var shapes = []*regexp.Regexp{
	regexp.MustCompile(`-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----\s*((?s:.)+?)\s*(?:-----END|$)`),
	regexp.MustCompile(`hooks\.slack\.com/(?:services|workflows|triggers)/([\w/-]+)`),
	regexp.MustCompile(`/api/webhooks/([\w/-]+)`),
	regexp.MustCompile(`webhook\.office\.com/([\w/@-]+)`),
	regexp.MustCompile(`api\.telegram\.org/bot([\w:-]+)`),
}

var (
	authorization = regexp.MustCompile(`(?i)authorization"?: *\[?"?(?:bearer|basic) +([^\s"']+)`)
	// dataSource matches the password in the data source name of a MySQL driver.
	dataSource = regexp.MustCompile(`\w:(\S+)@(?:tcp|unix)\(`)
)

// assignments match a key and its value: as most formats write them, as a flag and the next word, as a directive, and as XML.
var assignments = []*regexp.Regexp{
	regexp.MustCompile(`([A-Za-z][\w.-]*)["']? *[:=] *("[^"\n]+"|'[^'\n]+'|[^\s"'{\[|>][^\s,;]*)`),
	regexp.MustCompile(`(?:^|\s)--?([A-Za-z][\w.-]*) +("[^"\n]+"|'[^'\n]+'|[^\s"'<>|&;-][^\s;]*)`),
	regexp.MustCompile(`(?m)^[ \t]*([A-Za-z][\w.-]*)[ \t]+("[^"\n]+"|[^\s=:{]\S*)[ \t\r]*$`),
	regexp.MustCompile(`<([A-Za-z][\w.-]*)(?: [^<>]*)?>([^<>\n]+)</`),
}

// suspects finds what looks like a secret.
func suspects(text string) (spans []span) {
	find := func(pattern *regexp.Regexp) {
		for _, match := range pattern.FindAllStringSubmatchIndex(text, -1) {
			spans = append(spans, span{match[2], match[3]})
		}
	}
	for _, patterns := range [][]*regexp.Regexp{quotations, shapes} {
		for _, pattern := range patterns {
			if start, _ := pattern.LiteralPrefix(); strings.Contains(text, start) {
				find(pattern)
			}
		}
	}
	if strings.Contains(text, "@tcp(") || strings.Contains(text, "@unix(") {
		find(dataSource)
	}
	if (strings.Contains(text, "z") || strings.Contains(text, "Z")) && strings.Contains(strings.ToLower(text), "authorization") {
		find(authorization)
	}
	for _, c := range slices.Concat(secret.FindUserinfo(text), secret.FindParameters(text)) {
		spans = append(spans, span{c.From, c.To})
	}
	return spans
}
