package redact

import (
	"regexp"
	"strings"
)

// openAssignment is what a line leaves for the next ones to finish.
type openAssignment struct {
	// flag is set after an item of a list such as --password.
	flag bool
	// named is set after an entry such as name: DB_PASSWORD, whose value has a key of its own.
	named bool
	// blockIndent is the least indentation of the lines of a block such as password: |, or zero outside one.
	blockIndent int
}

// blockLine returns the text of a line that belongs to a secret's block.
func (o *openAssignment) blockLine(line string) (body []span, inBlock bool) {
	if o.blockIndent == 0 {
		return nil, false
	}
	if body = trimmed(line, 0, len(line)); body != nil && body[0].from < o.blockIndent {
		o.blockIndent = 0
		return nil, false
	}
	return body, true
}

// assigned finds what a line gives to the keys that suggest a secret: after a sign, as most formats
// write it, after a flag, as a directive, or as XML. One may hold another, as --set=password=X does.
func (f *finder) assigned(line string) (spans []span) {
	first := len(line) - len(strings.TrimLeft(line, " \t-#\"'"))
	at, wasNamed := 0, f.open.named
	beforeBrackets, _, _ := strings.Cut(line, "[")
	beforeBrackets, _, _ = strings.Cut(beforeBrackets, "(")
	if f.open.flag {
		f.open.flag = false
		if value := flagValue(line, len(line)-len(strings.TrimPrefix(strings.TrimLeft(line, " \t"), "- "))); value.isSecret(line) {
			spans, at = append(spans, value), value.to
		}
	}
	for name := nextName(line, at); name.from < len(line); name = nextName(line, at) {
		at = name.to
		if value := f.valueOf(line, name, name.from == first, name.from > len(beforeBrackets)); value.isSecret(line) {
			spans, at = append(spans, value), value.to
		}
	}
	if wasNamed && !strings.Contains(line, "name") {
		f.open.named = false
	}
	return spans
}

// isSecret reports whether a span, which may be empty, holds more than a harmless word.
func (s span) isSecret(line string) bool { return s.from < s.to && !isHarmless(line[s.from:s.to]) }

// nextName returns the next word that may be a key, which starts at the end of the line if there is none.
func nextName(line string, at int) span {
	for at < len(line) && !isLetter(line[at]) {
		at++
	}
	to := at
	for to < len(line) && (isLetter(line[to]) || isDigit(line[to]) || line[to] == '_' || line[to] == '.' || line[to] == '-') {
		to++
	}
	return span{at, to}
}

func isLetter(b byte) bool { return 'a' <= b|0x20 && b|0x20 <= 'z' }
func isDigit(b byte) bool  { return '0' <= b && b <= '9' }

// isSecretKey leaves out "key" itself, which Kubernetes uses for the keys of labels and of Secrets.
func isSecretKey(name string) bool {
	return allCues.in(name)&cueName != 0 && name != "key" && SuggestsSecret(name)
}

// valueOf returns the value of a name that suggests a secret, or else an empty span. inList is set if a bracket opens before the name.
func (f *finder) valueOf(line string, name span, startsLine, inList bool) span {
	key, before := line[name.from:name.to], line[:name.from]
	closed := name.to
	for closed < len(line) && (line[closed] == '\\' || line[closed] == '"' || line[closed] == '\'') {
		closed++
	}
	sign := skipBlanks(line, closed)
	hasSign := sign < len(line) && (line[sign] == ':' || line[sign] == '=')
	switch {
	case hasSign && key == "name":
		value := valueAt(line, sign+1)
		f.open.named = isSecretKey(strings.Trim(line[value.from:value.to], `\"'`))
		return span{}
	case hasSign && key == "value" && f.open.named:
		f.open.named = false
		return f.afterSign(line, name, sign, true)
	case !hasSign && !startsLine && !strings.HasSuffix(before, "-") && !strings.HasSuffix(before, "<"), !isSecretKey(key):
		return span{} // most words stand where no key could
	case hasSign:
		return f.afterSign(line, name, sign, startsLine)
	case isFlag(before):
		return f.afterFlag(line, name, closed, inList)
	case strings.HasSuffix(before, "<"):
		if match := elementText.FindStringSubmatchIndex(line[name.to:]); match != nil {
			return span{name.to + match[2], name.to + match[3]}
		}
	case startsLine && closed == name.to && sign > closed:
		// A directive has nothing after its value.
		if value := valueAt(line, sign); strings.TrimRight(line[value.to:], " \t;\"'") == "" {
			return value
		}
	}
	return span{}
}

var (
	elementText = regexp.MustCompile(`^(?: [^<>]*)?>([^<>]+)</`)
	blockHeader = regexp.MustCompile(`^ +[|>][-+\d]* *(?:#|$)`)
	imageTag    = regexp.MustCompile(`^(?:v?\d+\.\d|latest$)`)
)

func (f *finder) afterSign(line string, name span, sign int, startsLine bool) span {
	before, rest := line[:name.from], line[sign+1:]
	switch {
	case line[sign] == '=' && (strings.HasSuffix(before, "?") || strings.HasSuffix(before, "&")): // in a URL's query
		if end := strings.IndexByte(rest, '&'); end >= 0 {
			line = line[:sign+1+end]
		}
	case line[sign] == '=':
		if strings.HasPrefix(rest, ">") || strings.HasPrefix(rest, "= ") { // => and ==
			sign++
		}
	case blockHeader.MatchString(rest):
		f.open.blockIndent = skipBlanks(line, 0) + 1
		if startsLine {
			f.open.blockIndent = len(strings.TrimRight(before, `"'`)) + 1
		}
		return span{}
	case strings.HasPrefix(rest, " "):
		value := valueAt(line, sign+1)
		if f.isSentence(line, name, value, startsLine) {
			return span{}
		}
		return value
	case sign == name.to:
		// An image, an ARN or a service account, such as ghcr.io/external-secrets:v1.0.
		if value := valueAt(line, sign+1); strings.HasSuffix(before, "/") || strings.HasSuffix(before, ":") || imageTag.MatchString(line[value.from:value.to]) {
			return span{}
		}
	}
	return valueAt(line, sign+1)
}

// isFlag reports whether a text ends in the dashes of a flag.
func isFlag(before string) bool {
	rest := strings.TrimRight(before, "-")
	return rest != before && (rest == "" || strings.ContainsAny(rest[len(rest)-1:], " \t\"'[,"))
}

// afterFlag returns the next word of a command, or the next item of a list, which may be on the next line.
func (f *finder) afterFlag(line string, name span, closed int, inList bool) span {
	at := closed
	if strings.HasPrefix(line[at:], ",") {
		at++
	}
	if skipBlanks(line, at) == len(line) {
		item := strings.TrimLeft(line[:name.from], " \t")
		f.open.flag = f.continued == "" && (strings.HasPrefix(item, "- ") || at > closed)
		return span{}
	}
	if at == closed && !isBlank(line[at]) {
		return span{}
	}
	// Outside a list, a comma or a quote ends the mention of a flag, as in: give --password, or log in.
	if at > name.to && !inList && !strings.ContainsAny(line[skipBlanks(line, at):][:1], `\"'`) {
		return span{}
	}
	return flagValue(line, at)
}

// flagValue is like valueAt, but another flag or a redirection is no value.
func flagValue(line string, at int) span {
	value := valueAt(line, at)
	if text := strings.TrimLeft(line[value.from:value.to], `\"'`); text == "" || strings.ContainsAny(text[:1], "-<&") {
		return span{}
	}
	return value
}

// valueAt returns the quoted text or the word that follows some blanks. A map or a list gives an empty span.
func valueAt(line string, at int) span {
	ends := " \t;"
	if strings.HasSuffix(line[:at], `":`) { // JSON may have no blank at all
		ends += ",}]"
	}
	at = skipBlanks(line, at)
	rest := line[at:]
	if rest == "" || strings.ContainsAny(rest[:1], "{[|>") || strings.HasPrefix(rest, "map[") {
		return span{at, at}
	}
	for _, quote := range []string{`\"`, `"`, `'`} {
		if strings.HasPrefix(rest, quote) {
			return span{at, at + quotedLength(rest, quote)}
		}
	}
	if end := strings.IndexAny(rest, ends); end >= 0 {
		rest = rest[:end]
	}
	return span{at, at + len(strings.TrimRight(rest, closers))}
}

// closers are the marks after a word that belong to the text around it.
const closers = "\"'`\\,:)]}"

// quotedLength returns the length of the quoted text that a text starts with. It is zero if that is empty,
// or if the quote rather ends one, as that of the prompt "Password: " does.
func quotedLength(text, quote string) int {
	start := len(quote)
	if start == len(text) || isBlank(text[start]) || strings.HasPrefix(text[start:], quote) && quote != "'" {
		return 0
	}
	for at := start; at < len(text); at++ {
		switch {
		case quote == "'" && strings.HasPrefix(text[at:], "''"), quote == `"` && text[at] == '\\':
			at++
		case strings.HasPrefix(text[at:], quote):
			return at + len(quote)
		}
	}
	return len(text)
}
