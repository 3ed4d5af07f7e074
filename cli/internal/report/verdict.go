package report

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/decklog/decklog/cli/internal/view/phrase"
	"github.com/decklog/decklog/daemon/audit"
)

// Verdict is the result of verifying all the ledgers that a report is made from.
type Verdict struct {
	Ledgers []audit.Verification
	// Err is that of the check. It can be about no ledger in particular.
	Err error
	// Warnings say what else may make the report incomplete.
	Warnings []string
}

// Include adds the check of one more ledger. It takes the place of a check of the ledger's copy, unless that has failed.
func (v *Verdict) Include(result audit.Verification, err error) {
	v.Ledgers = slices.DeleteFunc(v.Ledgers, func(l audit.Verification) bool { return l.Ledger == result.Ledger && l.Intact })
	v.Ledgers = append(v.Ledgers, result)
	v.Err = errors.Join(v.Err, err)
}

// Failed reports whether the check found a fault, or could not rule one out.
func (v Verdict) Failed() bool {
	return v.Err != nil || slices.ContainsFunc(v.Ledgers, func(l audit.Verification) bool { return !l.Intact })
}

// Word is the verdict itself.
func (v Verdict) Word() string {
	switch {
	case v.Failed():
		return "failed"
	case len(v.Reservations()) > 0:
		return "passed, with reservations"
	}
	return "passed"
}

// Tone is the class that colours the verdict.
func (v Verdict) Tone() string { return toneOf(v.Failed(), len(v.Reservations()) > 0) }

func ledgerTone(l audit.Verification) string { return toneOf(!l.Intact, l.Doubt() != "") }

func toneOf(failed, doubted bool) string {
	switch {
	case failed:
		return "Failed"
	case doubted:
		return "Unknown"
	}
	return "Succeeded"
}

// Sentence says what the verdict means.
func (v Verdict) Sentence() string {
	if v.Failed() {
		return "The record does not verify, so what follows may be incomplete or altered."
	}
	if !slices.ContainsFunc(v.Ledgers, func(l audit.Verification) bool { return l.Head.Seq > 0 }) {
		return "There are no events to check."
	}
	return "A check of " + phrase.Count(len(v.Ledgers), "ledger") + " found no changed, dropped or reordered event."
}

// firstLines keeps the verdict short. What is folded beneath it has the rest.
func firstLines(lines []string) []string {
	const most = 3
	if len(lines) <= most+1 {
		return lines
	}
	return append(lines[:most], fmt.Sprintf("There are %d more, under \"What was checked\"", len(lines)-most))
}

// Faults says why the check failed.
func (v Verdict) Faults() (faults []string) {
	for _, l := range v.Ledgers {
		if !l.Intact {
			faults = append(faults, phrase.Join("Ledger "+l.Ledger, l.Fault))
		}
	}
	if len(faults) == 0 && v.Err != nil {
		return []string{v.Err.Error()}
	}
	return firstLines(faults)
}

// Reservations says what is not proven, with one line for all the ledgers that share a doubt.
func (v Verdict) Reservations() (lines []string) {
	doubted := map[string]int{}
	for _, l := range v.Ledgers {
		if doubt := l.Doubt(); l.Intact && doubt != "" {
			doubted[doubt]++
		}
	}
	for _, doubt := range slices.Sorted(maps.Keys(doubted)) {
		because := "because"
		if doubted[doubt] > 1 {
			because = "each because"
		}
		lines = append(lines, fmt.Sprintf("%s cannot be proven complete, %s %s", phrase.Count(doubted[doubt], "ledger"), because, doubt))
	}
	for _, warning := range v.Warnings {
		lines = append(lines, "The history may be incomplete: "+warning)
	}
	return firstLines(lines)
}

// WorstFirst returns the ledgers that failed, then the doubted ones, and then the rest.
func (v Verdict) WorstFirst() []audit.Verification {
	order := []string{"Failed", "Unknown", "Succeeded"}
	return slices.SortedStableFunc(slices.Values(v.Ledgers), func(a, b audit.Verification) int {
		return slices.Index(order, ledgerTone(a)) - slices.Index(order, ledgerTone(b))
	})
}
