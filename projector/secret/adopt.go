package secret

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// Release is what the cluster holds of a release. It is zero if there is none.
type Release struct {
	Latest events.Revision
	Status string
	// Foreign is set when no decklog has written the newest revision.
	Foreign bool
	// Authors lists the operations that wrote its revisions.
	Authors []string
	// Shared is set when another package lists the release too.
	Shared bool
	// Remains is set when Helm's records have gone and some of the objects have not.
	Remains bool
}

func (r Release) present() bool { return r.Latest.Exists() || r.Remains }

// Verdict is what a missing secret means.
type Verdict int

// The verdicts.
const (
	// Undecided means that no release can tell an accident from a removal.
	Undecided Verdict = iota
	// Lost means that every release is as recorded.
	Lost
	// Removed means that every release is gone.
	Removed
	// Diverged means that some releases changed or went.
	Diverged
)

// Explain says why a live package may have no secret, and how the cluster
// differs from the record.
func Explain(p *projector.Package, live map[events.Release]Release) (Verdict, []string) {
	var differences []string
	unchanged, gone := 0, 0
	for _, chart := range p.Charts() {
		switch found := live[chart.Release]; {
		case found.Shared, !found.Latest.Exists() && !chart.Revision.Exists():
		case found.Latest == chart.Revision:
			unchanged++
		case found.Remains:
			differences = append(differences, fmt.Sprintf("release %s has lost Helm's records, though not its objects", chart.Release))
		case !found.Latest.Exists():
			gone++
			differences = append(differences, fmt.Sprintf("release %s is gone", chart.Release))
		case found.Latest.Number == chart.Revision.Number:
			differences = append(differences, fmt.Sprintf("release %s was installed anew", chart.Release))
		default:
			differences = append(differences, fmt.Sprintf("release %s is at revision %d, not %d",
				chart.Release, found.Latest.Number, chart.Revision.Number))
		}
	}
	switch {
	case unchanged == 0 && len(differences) == 0 && p.Adopted != "":
		// The record may have been read between two steps of that writer's removal.
		return Removed, nil
	case unchanged == 0 && len(differences) == 0:
		return Undecided, nil
	case len(differences) == 0:
		return Lost, nil
	case unchanged == 0 && gone == len(differences):
		return Removed, differences
	}
	return Diverged, differences
}

// Realign returns the event that brings the record of a [Diverged] package in
// line with the releases that exist.
func Realign(p *projector.Package, live map[events.Release]Release, target events.Target) events.RecordAdopted {
	_, differences := Explain(p, live)
	next := projector.Package{Record: p.Record}
	next.Components = nil
	for _, component := range p.Components {
		had := len(component.Charts)
		component.Charts = slices.DeleteFunc(slices.Clone(component.Charts), func(c events.Chart) bool {
			return c.Revision.Exists() && !live[c.Release].present()
		})
		if had == 0 || len(component.Charts) > 0 {
			next.Components = append(next.Components, component)
		}
	}
	observe(&next, live)
	return events.RecordAdopted{Target: target, Record: next.Record, Abandoned: p.Abandoned, Message: strings.Join(differences, "; ")}
}

// Adopt returns the events that make another writer's secret the package's
// record. Zarf lists only the components that its last run reached, so a
// release on record that the secret omits stays for as long as it exists.
// The package's definition is to be unsealed.
func Adopt(p *projector.Package, stored *Stored, live map[events.Release]Release, target events.Target, now time.Time) []events.Payload {
	next := mergedRecord(p, stored, live, now)
	if stored.Operation != "" {
		// Only the holder of the Lease adopts, so that operation's owner is gone.
		next.Interrupt("operation "+stored.Operation+" of "+stored.Writer()+" stopped without ending", now)
	}
	return adoption(p, next, stored, target, stored.Operation)
}

// Glimpse is [Adopt] for one who does not hold the Lease, so an operation in the secret stays under way.
// The state that its events give is to be shown, and never recorded.
func Glimpse(p *projector.Package, stored *Stored, live map[events.Release]Release, target events.Target, now time.Time) []events.Payload {
	underWay := stored.Package.Phase == events.PhaseDeploying || stored.Package.Phase == events.PhaseRemoving
	if stored.Operation == "" || !underWay {
		return Adopt(p, stored, live, target, now)
	}
	next := mergedRecord(p, stored, live, now)
	next.Message = "operation " + stored.Operation + " of " + stored.Writer() + " has not ended"
	return adoption(p, next, stored, target, "")
}

// mergedRecord returns what a secret says, completed from the releases in the cluster and from the package on record.
func mergedRecord(p *projector.Package, stored *Stored, live map[events.Release]Release, now time.Time) projector.Package {
	next := stored.Package
	next.Components = slices.Clone(next.Components)
	for i := range next.Components {
		next.Components[i].Charts = slices.Clone(next.Components[i].Charts)
	}
	next.Presume(stored.Outlook, func(release events.Release) projector.Progress { return stored.progress(live[release]) })
	if stored.Operation != "" {
		next.PresumeProgress(stored.Outlook.InOrder, func(release events.Release) projector.Written { return stored.written(live[release]) })
	}
	listed := next.ChartsByRelease()
	for component, chart := range p.Charts() {
		if listed[chart.Release] == nil && live[chart.Release].present() && !live[chart.Release].Shared {
			keepChart(&next, *component, *chart)
		}
	}
	observe(&next, live)
	keepNotedRevisions(&next, stored, live)
	if next.Ledger == "" {
		inferPhase(&next, now)
	}
	return next
}

// adoption returns the events that replace a package's record with next. The operation abandoned, if any, is left to be settled.
func adoption(p *projector.Package, next projector.Package, stored *Stored, target events.Target, abandoned string) []events.Payload {
	// What is on record decides which old texts the definition has to keep.
	definition := (&projector.Package{Record: next.Record, Definition: p.Definition}).Redefine(next.Definition, next.Releases())
	order(&next, &definition, p)
	adopted := []events.Payload{definition, events.RecordAdopted{
		Target: target, Writer: stored.Writer(), Predecessor: stored.Predecessor, Fingerprint: stored.AdoptedAs, Instance: stored.instance, Record: next.Record,
		FirstDeployed: next.FirstDeployed, Changed: next.Changed, Abandoned: abandoned,
		Message: fmt.Sprintf("generation %d, written by %s", next.Generation, stored.Writer()),
	}}
	if unknown := unknownGenerations(p, stored); len(unknown) > 0 {
		adopted = append(adopted, events.GenerationsAdopted{Generations: unknown})
	}
	return adopted
}

func keepChart(next *projector.Package, component events.Component, chart events.Chart) {
	if next.Component(component.Name) == nil {
		component.Charts = nil
		next.Components = append(next.Components, component)
	}
	target := next.Component(component.Name)
	target.Charts = append(target.Charts, chart)
}

// order sorts the adopted components by their definition, gives each a text,
// and marks the texts that this ledger's user has not seen.
func order(next *projector.Package, recorded *events.DefinitionRecorded, old *projector.Package) {
	texts, ranks := recorded.Definition.Components, recorded.Definition.Ranks()
	// Zarf's definition omits the components that its run did not select, so
	// only a ledger can say that one was dropped.
	recorded.DroppedComponents = nil
	for _, component := range next.Components {
		if component.Dropped {
			recorded.DroppedComponents = append(recorded.DroppedComponents, component.Name)
		}
		if _, has := ranks[component.Name]; !has {
			ranks[component.Name] = len(texts)
			spec, _ := json.Marshal(map[string]string{"name": component.Name})
			texts = append(texts, events.ComponentDefinition{Name: component.Name, Spec: spec})
		}
	}
	for i, text := range texts {
		known := old.Definition.Component(text.Name)
		texts[i].Foreign = known.Foreign || !bytes.Equal(known.Spec, text.Spec) || !sameInputs(known.Removal, text.Removal)
	}
	slices.SortStableFunc(next.Components, func(a, b events.Component) int { return ranks[a.Name] - ranks[b.Name] })
	recorded.Definition.Components = texts
}

func observe(p *projector.Package, live map[events.Release]Release) {
	for _, chart := range p.Charts() {
		// The fold carries a release's objects over, so the event need not.
		chart.Objects = nil
		if chart.Revision != live[chart.Release].Latest {
			chart.Repeats = ""
			chart.Images = imagesBefore(*chart, live[chart.Release])
		}
		chart.Revision, chart.HelmStatus = live[chart.Release].Latest, live[chart.Release].Status
	}
}

// imagesBefore returns those of a chart's images that still count now that its release has a newer revision: the
// ones of the last deployed revision, if no other can have been deployed since.
func imagesBefore(chart events.Chart, found Release) []events.RevisionImages {
	follows := found.Latest.Number == chart.Revision.Number+1 && found.Status != "deployed"
	if !follows || chart.Failure != nil || len(chart.Images) != 1 {
		return nil
	}
	return chart.Images
}

// keepNotedRevisions leaves on record the revisions that a ledger deployed, where another tool has
// changed the release since. That change is then a drift here, as it is in that ledger's home.
func keepNotedRevisions(p *projector.Package, stored *Stored, live map[events.Release]Release) {
	charts := p.ChartsByRelease()
	for _, noted := range stored.Package.Charts() {
		found := live[noted.Release]
		changed := found.Latest != noted.Revision && (found.Foreign || !found.Latest.Exists())
		if changed && stored.Operation == "" && noted.Revision.Exists() && noted.Status == events.StatusSucceeded {
			chart := charts[noted.Release]
			chart.Revision, chart.HelmStatus, chart.Repeats = noted.Revision, "deployed", noted.Repeats
			chart.Images = noted.Images
		}
	}
}

// inferPhase gives a record of Zarf's the phase and the failures that Zarf has
// no fields for.
func inferPhase(p *projector.Package, now time.Time) {
	p.Phase, p.Reason = events.PhaseReady, events.ReasonAdopted
	for i := range p.Components {
		component := &p.Components[i]
		if component.Dropped {
			continue
		}
		switch component.Status {
		case events.StatusSucceeded:
		case events.StatusDeploying:
			p.Phase = events.PhaseDeploying
		case events.StatusRemoving:
			p.Phase = events.PhaseRemoving
		default:
			p.Phase, p.Message = events.PhaseFailed, "Zarf recorded component "+component.Name+" as failed"
			recordFailure(component, &events.Failure{Reason: events.ReasonAdopted, Message: p.Message, Time: now, Since: now})
		}
	}
}

func recordFailure(component *events.Component, failure *events.Failure) {
	chartFailed := false
	for i := range component.Charts {
		if chart := &component.Charts[i]; chart.Status == events.StatusFailed {
			chartFailed = true
			if chart.Failure == nil {
				chart.Failure = failure
			}
		}
	}
	if !chartFailed && component.Failure == nil {
		component.Failure = failure
	}
}
