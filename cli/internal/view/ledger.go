package view

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/decklog/decklog/cli/internal/view/console"
	"github.com/decklog/decklog/cli/internal/view/phrase"
	"github.com/decklog/decklog/daemon/audit"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/ledger/mirror/fleet"
)

// Headline sums up a verification in a sentence.
func Headline(v audit.Verification) string {
	name := strings.TrimSpace("Ledger " + v.Ledger)
	switch {
	case !v.Intact:
		return name + " does not verify."
	case v.Head.Seq == 0:
		return name + " has no events yet."
	case len(v.Omitted) > 0:
		return fmt.Sprintf("%s is exported in part, and no fault was found in that part, which ends with event %d.", name, v.Head.Seq)
	}
	headline := fmt.Sprintf("%s is intact: %s, the last with hash %s.", name, phrase.Count(v.Head.Seq, "event"), v.Head.Hash)
	if v.Withheld.Count > 0 {
		headline += fmt.Sprintf(" The stream withholds %d of them.", v.Withheld.Count)
	}
	if v.HasVerdict(ledger.Ahead) {
		headline += " It is not all that happened: a witness knows of later events."
	}
	if v.HasVerdict(ledger.Unreachable) {
		headline += " Later events may be missing: not every witness answered."
	}
	return headline
}

// WitnessLines gives each witness's verdict, and the events that none confirms.
func WitnessLines(v audit.Verification) []string {
	var lines []string
	if len(v.Omitted) > 0 {
		lines = append(lines, "the export leaves out "+v.Omitted.String())
	}
	if v.Withheld.Count > 0 {
		lines = append(lines, "withheld as other clusters': "+v.Withheld.Events.String())
	}
	if len(v.Withheld.Unproven) > 0 {
		lines = append(lines, "no link leads across "+v.Withheld.Unproven.String()+
			", so only the publisher's word says that none of this cluster's events is among them, and no later witness vouches for what precedes them")
	}
	var through uint64
	for _, t := range v.Witnesses {
		verdict := map[ledger.Verdict]string{
			ledger.Agrees: fmt.Sprintf("agrees up to event %d", t.Through), ledger.Disagrees: "disagrees",
			ledger.Ahead: "is ahead", ledger.Silent: "knows none of these events", ledger.Unreachable: "could not be asked",
		}[t.Verdict]
		if t.Detail != "" {
			verdict += " (" + t.Detail + ")"
		}
		lines = append(lines, t.Witness+": "+verdict)
		through = max(through, t.Through)
	}
	lines = append(lines, signatureLines(v.Signatures)...)
	switch {
	case v.Signatures != nil && len(v.Signatures.Interrupted) > 0: // its line says what vouches for the last events
	case v.Signatures != nil && len(v.Signatures.Unsigned) == 0 && through < v.Head.Seq:
		lines = append(lines, "every event is signed, but no witness vouches for the last, so a cut at an earlier signature would not show")
	case v.Intact && len(v.Unvouched) > 0:
		lines = append(lines, "no witness vouches for "+v.Unvouched.String()+", so a rewrite there would not show")
	case !v.Intact || through == v.Head.Seq:
	case through == 0:
		lines = append(lines, "no witness vouches for it, so a cut tail or a full rewrite would not show")
	default:
		lines = append(lines, fmt.Sprintf("no witness vouches for what follows event %d", through))
	}
	return lines
}

func signatureLines(s *audit.Signatures) (lines []string) {
	if s == nil {
		return nil
	}
	for _, signer := range s.Signers {
		lines = append(lines, fmt.Sprintf("%s (%s): has signed up to event %d", signer.Principals, signer.Fingerprint, signer.Through))
	}
	for _, i := range s.Interrupted {
		lines = append(lines, fmt.Sprintf("operation %s was interrupted before its owner could sign %s; %s has signed a record of that, "+
			"event %d of ledger %s, which proves them unchanged since then but not who wrote them",
			i.Operation, i.Events, i.Signer, i.Record.Head.Seq, i.Record.Ledger))
	}
	lines = append(lines, s.Refused...)
	if len(s.Unsigned) > 0 {
		lines = append(lines, "no allowed signer covers "+s.Unsigned.String())
	}
	return lines
}

// PrintVerification prints the result for one ledger.
func PrintVerification(w io.Writer, v audit.Verification) error {
	return PrintVerifications(w, []audit.Verification{v})
}

// PrintVerifications prints the results for several.
func PrintVerifications(w io.Writer, all []audit.Verification) error {
	var out console.Buffer
	for _, result := range all {
		for _, v := range result.PerLedger() {
			out.Linef("%s", Headline(v))
			for _, line := range WitnessLines(v) {
				out.Linef("  - %s", line)
			}
		}
	}
	return out.PrintTo(w)
}

// PrintRestoration says what a restore did, and what comes next.
func PrintRestoration(w io.Writer, r ledger.Restoration) error {
	var out console.Buffer
	out.Linef("Restored %s of ledger %s, which go on as ledger %s.", phrase.Count(r.Parent.Head.Seq, "event"), r.Parent.Ledger, r.Ledger)
	if r.Replaced != "" {
		out.Linef("The file that was there is kept as %s.", r.Replaced)
	}
	out.Linef("`decklog rebuild` now brings the ledger and the cluster in line with each other.")
	return out.PrintTo(w)
}

// Ledgers lists ledgers to choose from, the one that wrote last first.
func Ledgers(ledgers []*fleet.Ledger) string {
	rows := [][]string{{"LEDGER", "EVENTS", "LAST EVENT", "BY", "PACKAGE"}}
	for _, l := range slices.Backward(ledgers) {
		rows = append(rows, []string{l.ID, fmt.Sprint(l.Last.Seq), phrase.Time(l.Last.Time), l.Last.Actor.String(), l.Last.Package})
	}
	var out console.Buffer
	out.Table(rows)
	return strings.TrimSuffix(out.String(), "\n")
}
