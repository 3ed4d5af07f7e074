package secret

import (
	"slices"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// Listed returns the releases on record, and those that an earlier version has listed before their turn.
func (s *Stored) Listed() []events.Release {
	releases := s.Package.Releases()
	for _, upcoming := range s.Outlook.Charts {
		if upcoming.NewChart {
			releases = append(releases, upcoming.Release)
		}
	}
	return releases
}

// unlist takes out of Zarf's record the releases and components that an earlier version has listed before their turn.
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

// written says what the secret's open operation has written of a release.
func (s *Stored) written(found Release) projector.Written {
	written := projector.Written{Deployed: found.Status == "deployed"}
	for _, author := range found.Authors {
		if author == s.Operation {
			written.Revisions++
		}
	}
	return written
}
