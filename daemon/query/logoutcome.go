package query

import (
	"slices"
	"strings"

	"github.com/decklog/decklog/daemon/internal/badinput"
	"github.com/decklog/decklog/events"
)

// Outcomes is a choice among the ways in which an operation can stand. [ParseOutcomes] makes one.
type Outcomes uint

// outcomeWord is one of those ways.
type outcomeWord struct {
	// words has its name, and then the other words that people use for it.
	words []string
	match func(*Outline) bool
}

var outcomeWords = []outcomeWord{
	{[]string{"succeeded", "success", "successful", "ok"}, func(o *Outline) bool { return o.Outcome == events.Succeeded }},
	{[]string{"unchanged"}, func(o *Outline) bool { return o.Outcome == events.Succeeded && !o.Changed }},
	{[]string{"failed", "failure", "fail", "error"}, func(o *Outline) bool { return o.Outcome == events.Failed }},
	{[]string{"cancelled", "canceled"}, func(o *Outline) bool { return o.Reason == events.ReasonCancelled }},
	{[]string{"timeout", "timed-out"}, func(o *Outline) bool { return o.Reason == events.ReasonTimeout }},
	{[]string{"interrupted"}, func(o *Outline) bool { return o.Reason == events.ReasonInterrupted }},
	{[]string{"open", "running", "pending"}, func(o *Outline) bool { return o.Outcome == Open }},
	{[]string{"unknown"}, func(o *Outline) bool { return o.Outcome == Unknown }},
	{[]string{"drift", "drifted"}, func(o *Outline) bool { return o.Kind == Drift }},
}

// OutcomeNames lists the words that [ParseOutcomes] takes, without their synonyms.
func OutcomeNames() (names []string) {
	for _, outcome := range outcomeWords {
		names = append(names, outcome.words[0])
	}
	return names
}

// ParseOutcomes reads some of [OutcomeNames], in any case. Its error matches operation.ErrInput.
func ParseOutcomes(words ...string) (chosen Outcomes, err error) {
	for _, word := range words {
		i := slices.IndexFunc(outcomeWords, func(o outcomeWord) bool { return slices.Contains(o.words, strings.ToLower(strings.TrimSpace(word))) })
		if i < 0 {
			return 0, badinput.Errorf("there is no outcome %q; the outcomes are %s", word, strings.Join(OutcomeNames(), ", "))
		}
		chosen |= 1 << i
	}
	return chosen, nil
}

func (chosen Outcomes) match(o *Outline) bool {
	for i, outcome := range outcomeWords {
		if chosen&(1<<i) != 0 && outcome.match(o) {
			return true
		}
	}
	return false
}
