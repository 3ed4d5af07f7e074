package secret

import (
	"cmp"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// EncodeAhead is like [Encode], and adds an outlook if there is room. It returns the outlook that it has added.
func EncodeAhead(p *projector.Package, outlook projector.Outlook) (*corev1.Secret, projector.Outlook, error) {
	if len(outlook.Charts) > 0 {
		if encoded, err := encode(p, outlook); !errors.Is(err, errTooLarge) {
			return encoded, outlook, err
		}
	}
	encoded, err := Encode(p)
	return encoded, projector.Outlook{}, err
}

// Listed returns the releases on record, and those that the open operation may have made since.
func (s *Stored) Listed() []events.Release {
	releases := s.Package.Releases()
	for _, upcoming := range s.Outlook.Charts {
		if upcoming.NewChart {
			releases = append(releases, upcoming.Release)
		}
	}
	return releases
}

// listAhead adds the new releases of an outlook to Zarf's record, so that Zarf too can remove those that get made.
func listAhead(record *zarfPackage, p *projector.Package, outlook projector.Outlook) {
	onRecord := len(record.Components)
	for _, upcoming := range outlook.Charts {
		if !upcoming.NewChart {
			continue
		}
		i := slices.IndexFunc(record.Components, func(c zarfComponent) bool { return c.Name == upcoming.Component })
		if i < 0 {
			i = len(record.Components)
			record.Components = append(record.Components, zarfComponent{Name: upcoming.Component, Status: events.StatusDeploying, Generation: p.Generation})
		}
		listed := zarfChart{Namespace: upcoming.Release.Namespace, Release: upcoming.Release.Name, Status: events.StatusDeploying}
		record.Components[i].Charts = append(record.Components[i].Charts, listed)
	}
	if len(record.Components) > onRecord {
		ranks := p.Definition.Ranks()
		slices.SortStableFunc(record.Components, func(a, b zarfComponent) int { return cmp.Compare(ranks[a.Name], ranks[b.Name]) })
	}
}

// unlist is the reverse of [listAhead].
func unlist(record *zarfPackage, outlook projector.Outlook) {
	for _, upcoming := range outlook.Charts {
		i := slices.IndexFunc(record.Components, func(c zarfComponent) bool { return c.Name == upcoming.Component })
		switch {
		case i < 0:
		case upcoming.NewComponent:
			record.Components = slices.Delete(record.Components, i, i+1)
		case upcoming.NewChart:
			record.Components[i].Charts = slices.DeleteFunc(record.Components[i].Charts, func(c zarfChart) bool { return c.release() == upcoming.Release })
		}
	}
}

// progress says how far an abandoned operation got with a release of its outlook.
func (s *Stored) progress(found Release) projector.Progress {
	uninstalling := found.Status == "uninstalling" || found.Status == "uninstalled" || found.Remains
	switch {
	case !found.present():
		return projector.Gone
	case s.Outlook.Removal && uninstalling, !s.Outlook.Removal && slices.Contains(found.Authors, s.Operation):
		return projector.Touched
	}
	return projector.Untouched
}
