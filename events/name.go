package events

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// MaxName is the most characters that the name of a person or a cluster has.
const MaxName = 128

// CheckName says what is wrong with a name that a user has set for a person or a cluster.
func CheckName(name string) error {
	switch {
	case !utf8.ValidString(name):
		return errors.New("it is not UTF-8")
	case utf8.RuneCountInString(name) > MaxName:
		return fmt.Errorf("it has more than %d characters", MaxName)
	case strings.ContainsFunc(name, isUnprintable):
		return errors.New("it has a line break or another control character")
	case strings.HasPrefix(strings.TrimSpace(name), "::") || strings.Contains(name, "##"):
		// One job's log shows the names that another has recorded.
		return errors.New("it starts with :: or has ## in it, which CI systems take for a command in a job's log")
	}
	return nil
}

var hashes = regexp.MustCompile(`##+`)

// CleanName makes text that another program wrote into a name that [CheckName] accepts.
func CleanName(text string) string {
	if CheckName(text) == nil {
		return strings.TrimSpace(text)
	}
	words := strings.FieldsFunc(text, func(r rune) bool { return isUnprintable(r) || unicode.IsSpace(r) })
	name := []rune(strings.TrimLeft(hashes.ReplaceAllString(strings.Join(words, " "), "#"), ": "))
	return strings.TrimSpace(string(name[:min(len(name), MaxName)]))
}

// isUnprintable spares the two joiners, which Persian and Indic names are spelt with.
func isUnprintable(r rune) bool { return !unicode.IsGraphic(r) && !unicode.Is(unicode.Join_Control, r) }

// TypeClusterNamed is the type of [ClusterNamed].
const TypeClusterNamed Type = "ClusterNamed"

// ClusterNamed records the name that a daemon was given for its cluster, which holds for the whole team.
// An empty Target.Name withdraws the ledger's earlier one. The event's key has a cluster and no package.
type ClusterNamed struct {
	Target Target `json:"target"`
}

// Type implements [Payload].
func (ClusterNamed) Type() Type { return TypeClusterNamed }
