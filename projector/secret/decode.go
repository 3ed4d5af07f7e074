package secret

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// Stored is what a package secret says.
type Stored struct {
	// Package has the key (less the cluster), the record, the definition and the
	// event that it was written at. Its ledger is empty if Zarf wrote last.
	Package projector.Package
	// Operation was open when the secret was written.
	Operation string
	// Outlook is what that operation may have done since.
	Outlook projector.Outlook
	// AdoptedAs is what an event holds to say that it has adopted this secret.
	AdoptedAs string
	// contentHash is what earlier versions recorded in its place.
	contentHash string
	// instance is the secret's [Instance].
	instance string
	// Predecessor is the last event of a ledger's that the secret shows, even if Zarf has written it since.
	Predecessor events.Mark
	// Generations is for the caller to fill in from [Generations], if it will adopt the secret.
	Generations []events.Generation
}

// Writer names who wrote the secret.
func (s *Stored) Writer() string {
	if s.Package.Ledger == "" {
		return events.ByZarf
	}
	return "ledger " + s.Package.Ledger
}

// Phase returns the package's phase, which for Zarf follows from its components.
func (s *Stored) Phase() events.Phase {
	if s.Package.Ledger != "" {
		return s.Package.Phase
	}
	inferred := projector.Package{Record: events.Record{Components: slices.Clone(s.Package.Components)}}
	for i := range inferred.Components {
		inferred.Components[i].Charts = nil
	}
	inferPhase(&inferred, time.Time{})
	return inferred.Phase
}

// Decode reads a secret that Zarf or decklog wrote. The definition comes
// back as from [NewDefinition], so it is yet to be masked for an event.
func Decode(s *corev1.Secret) (*Stored, error) {
	var record zarfPackage
	if err := json.Unmarshal(s.Data[dataKey], &record); err != nil {
		return nil, fmt.Errorf("%w: %s/%s has no Zarf record under %q", ErrMangled, s.Namespace, s.Name, dataKey)
	}
	key := events.Key{StateNamespace: s.Namespace, Package: record.Name, Override: record.Override}
	if Name(key) != s.Name {
		return nil, fmt.Errorf("%w: %s/%s holds a record of %q", ErrMangled, s.Namespace, s.Name, key.Slug())
	}
	definition, err := NewDefinition(record.Data)
	if err != nil {
		return nil, fmt.Errorf("%w: %s/%s: %w", ErrMangled, s.Namespace, s.Name, err)
	}
	definition.Digest, definition.Tool, definition.Connectivity = record.Digest, record.CLIVersion, record.Connectivity

	var n note
	err = json.Unmarshal(s.Data[noteKey], &n)
	// No later write of Zarf's outdates these two.
	first, predecessor := cmp.Or(n.FirstDeployed, s.CreationTimestamp.UTC()), events.Mark{Ledger: n.Ledger, Head: n.Head}
	if n.Format > format {
		return nil, fmt.Errorf("the secret %s/%s was written by a newer decklog; upgrade this one", s.Namespace, s.Name)
	}
	annotate(&definition, record, n.Text)
	if err != nil || n.Data != events.Hash(s.Data[dataKey]) {
		n = note{KeptData: n.KeptData, Adopted: n.Adopted}
		takeAsWritten(&definition, record)
	}
	definition.GivenSecrets = n.GivenSecrets
	for i, c := range definition.Components {
		definition.Components[i].Pushed = n.Pushed[c.Name]
	}
	unlist(&record, n.Outlook)
	return &Stored{
		Package: projector.Package{
			Key: key, Definition: definition, Record: toRecord(record, n), Ledger: n.Ledger, Head: n.Head,
			FirstDeployed: first, Changed: n.Changed,
		},
		Operation:   n.Operation,
		Outlook:     n.Outlook,
		AdoptedAs:   digest(s.UID, s),
		contentHash: digest("", s),
		instance:    Instance(s),
		Predecessor: predecessor,
	}, nil
}

func toRecord(z zarfPackage, n note) events.Record {
	record := events.Record{
		Phase: n.Phase, Reason: n.Reason, Message: n.Message, Manual: n.Manual,
		Generation: z.Generation, LaterOperations: n.LaterOperations, Finalized: n.Finalized, Deletion: n.Deletion, KeptData: n.KeptData,
		Progress: n.Progress, Handover: n.Handover, Resumable: n.Resumable,
	}
	for _, c := range z.Components {
		extra := n.Components[c.Name]
		component := events.Component{
			// Old versions of Zarf listed only what had succeeded, with no status.
			Name: c.Name, Status: cmp.Or(c.Status, events.StatusSucceeded), Generation: c.Generation,
			Dropped: extra.Dropped, Failure: extra.Failure,
		}
		for _, chart := range c.Charts {
			release := chart.release()
			extra := n.Charts[release.String()]
			component.Charts = append(component.Charts, events.Chart{
				Release: release, Status: cmp.Or(chart.Status, events.StatusSucceeded), Connect: chart.Connect,
				Name: cmp.Or(extra.Name, chart.Release), Version: extra.Version, NoWait: extra.NoWait,
				Dropped: extra.Dropped, TakenOver: extra.TakenOver, Failure: extra.Failure, Revision: extra.Revision,
				Repeats: extra.Repeats, Healthy: extra.Healthy,
				Adopted: n.Adopted[release.String()], Images: n.Images[release.String()],
			})
		}
		record.Components = append(record.Components, component)
	}
	return record
}
