package signing

import (
	"regexp"
	"strings"
)

// patternList is a list of patterns, as ssh_config(5) describes those.
type patternList string

// matches reports whether a name fits one of the patterns, and none that is negated.
func (l patternList) matches(name string) (matched bool) {
	for pattern := range strings.SplitSeq(string(l), ",") {
		pattern, negated := strings.CutPrefix(pattern, "!")
		expression := strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(pattern))
		if fits, _ := regexp.MatchString("^"+expression+"$", name); fits && negated {
			return false
		} else if fits {
			matched = true
		}
	}
	return matched
}

// matchesAny reports whether the negated patterns leave some name over. It tries each pattern with commas
// for its wildcards. No pattern has a comma, so a negated one that fits such a name fits any other filling too.
func (l patternList) matchesAny() bool {
	for pattern := range strings.SplitSeq(string(l), ",") {
		if strings.HasPrefix(pattern, "!") {
			continue
		}
		for length := range len(l) + 1 {
			name := strings.NewReplacer("?", ",", "*", strings.Repeat(",", length)).Replace(pattern)
			if name != "" && l.matches(name) {
				return true
			}
		}
	}
	return false
}
