package redact

import (
	"slices"
	"strings"

	"github.com/decklog/decklog/events/urlcred"
)

// span is a range of bytes to mask.
type span struct{ from, to int }

// The groups of [allCues]. Each pattern has one of its own after these.
const (
	cueName uint64 = 1 << iota
	cuePrivateKey
	cueNewSecret
	cueFirstShape
)

var (
	shapesAndQuotations = slices.Concat(shapes, quotations)
	cueFirstLogin       = cueFirstShape << len(shapesAndQuotations)

	allCues = func() *cues {
		all := &cues{}
		all.add(cueName, nameStems)
		all.add(cuePrivateKey, "-----BEGIN")
		all.add(cueNewSecret, newSecret.cues)
		for i, p := range slices.Concat(shapesAndQuotations, logins) {
			all.add(cueFirstShape<<i, p.cues)
		}
		return all
	}()
)

// maxContinued is how much of a command is remembered from one of its lines to the next.
const maxContinued = 1 << 10

// finder finds the secrets that give themselves away by their form or their place. Every screen and every event
// goes through it. It remembers what a line leaves open, so it finds the same in a whole text as line by line.
type finder struct {
	*Redactor
	// continued is the command so far, if the last line ended in a backslash.
	continued  string
	privateKey privateKey
	open       openAssignment
}

// byForm finds the secrets in a whole text that the redactor need not have been told of.
func (r *Redactor) byForm(text string) []span {
	f := finder{Redactor: r}
	return f.find(text)
}

// find takes the next lines, of which the last may lack its line end.
func (f *finder) find(text string) []span {
	cued := allCues.in(text)
	spans, oneLine := inAnyPlace(text, cued), !strings.Contains(text, "\n")
	start := 0
	for line := range strings.SplitSeq(text, "\n") {
		if !oneLine {
			cued = allCues.in(line)
		}
		for _, s := range f.inLine(strings.TrimSuffix(line, "\r"), cued) {
			s = span{start + s.from, start + s.to}
			// The lines of a key or of a block get one mask.
			if last := len(spans) - 1; last >= 0 && spans[last].to < start && strings.TrimSpace(text[spans[last].to:s.from]) == "" {
				spans[last].to = s.to
			} else {
				spans = append(spans, s)
			}
		}
		start += len(line) + 1
	}
	return spans
}

func (f *finder) inLine(line string, cued uint64) []span {
	spans := f.privateKey.find(line, cued&cuePrivateKey != 0)
	if body, inBlock := f.open.blockLine(line); inBlock {
		return append(spans, body...)
	}

	earlier := len(f.continued)
	command, continues := strings.CutSuffix(f.continued+line, `\`)
	if earlier > 0 {
		cued = allCues.in(command)
	}
	f.continued = ""
	if continues {
		f.continued = command[max(0, len(command)-maxContinued):]
	}

	found := matches(command, logins, cued/cueFirstLogin)
	if cued&cueNewSecret != 0 {
		found = append(found, literals(command)...)
	}
	found = slices.DeleteFunc(found, func(s span) bool { return isHarmless(command[s.from:s.to]) })
	if cued&cueName != 0 || f.open != (openAssignment{}) {
		found = append(found, f.assigned(command)...)
	}
	for _, s := range found {
		if s.to > earlier {
			spans = append(spans, span{max(s.from-earlier, 0), s.to - earlier})
		}
	}
	return spans
}

// inAnyPlace finds the secrets that show without the words around them, and so even within a name.
func inAnyPlace(text string, cued uint64) []span {
	spans := slices.DeleteFunc(matches(text, shapes, cued/cueFirstShape), func(s span) bool { return isReference(text[s.from:s.to]) })
	spans = append(spans, matches(text, quotations, cued/cueFirstShape>>len(shapes))...)
	return append(spans, urlCredentials(text)...)
}

// matches applies those patterns whose bits are set, counting from the lowest.
func matches(text string, patterns []pattern, cued uint64) (spans []span) {
	for i := 0; i < len(patterns) && cued>>i != 0; i++ {
		if cued>>i&1 != 0 && strings.Contains(text, patterns[i].mark) {
			for _, match := range patterns[i].FindAllStringSubmatchIndex(text, -1) {
				spans = append(spans, span{match[2], match[3]})
			}
		}
	}
	return spans
}

// literals finds the data that a command gives to a new Secret, under whatever keys.
func literals(command string) (spans []span) {
	for _, arguments := range newSecret.FindAllStringSubmatchIndex(command, -1) {
		from := arguments[2]
		for _, match := range literal.FindAllStringSubmatchIndex(command[from:arguments[3]], -1) {
			// Only one of the groups has matched, and the others are -1.
			spans = append(spans, span{from + max(match[2], match[4], match[6]), from + max(match[3], match[5], match[7])})
		}
	}
	return spans
}

// urlCredentials finds the credentials in the URLs of a text, but for references and SSH logins.
func urlCredentials(text string) (spans []span) {
	for _, c := range append(urlcred.FindUserinfo(text), urlcred.FindParameters(text)...) {
		found := text[c.From:c.To]
		isLogin := strings.HasSuffix(text[:c.From], "ssh://") && !strings.Contains(found, ":")
		if !isLogin && !isReference(found) {
			spans = append(spans, span{c.From, c.To})
		}
	}
	return spans
}

// trimmed returns a part of a line less the blanks around it, if anything is left.
func trimmed(line string, from, to int) []span {
	from = skipBlanks(line[:to], from)
	if size := len(strings.TrimRight(line[from:to], " \t")); size > 0 {
		return []span{{from, from + size}}
	}
	return nil
}

func skipBlanks(line string, at int) int {
	for at < len(line) && isBlank(line[at]) {
		at++
	}
	return at
}
