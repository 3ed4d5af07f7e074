package secret

import (
	"slices"
	"strings"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// detail is how much of a package's state its secret holds. Failures and connect
// strings grow during a deploy, so they are dropped before anything that a removal
// needs.
type detail int

const (
	everything detail = iota
	// briefFailures leaves out the manual steps of charts and components, and cuts their messages.
	briefFailures
	// statusesOnly leaves out their failures, and the package's manual steps.
	statusesOnly
	// essentials also leaves out the connect strings, the charts' own names, versions and revisions, the
	// finished actions, and the adopted objects, which Helm's records have too.
	essentials
)

const briefMessage = 120

// reduce returns a copy of a package with less detail.
func reduce(p *projector.Package, level detail) *projector.Package {
	if level < briefFailures {
		return p
	}
	reduced := *p
	reduced.Components = slices.Clone(p.Components)
	for i := range reduced.Components {
		component := &reduced.Components[i]
		component.Failure, component.Charts = reduceFailure(component.Failure, level), slices.Clone(component.Charts)
	}
	for _, chart := range reduced.Charts() {
		chart.Failure = reduceFailure(chart.Failure, level)
		if level >= essentials {
			chart.Connect, chart.Adopted = nil, nil
			chart.Repeats, chart.Healthy = "", nil
			chart.Name, chart.Version, chart.Revision = "", "", events.Revision{}
		}
	}
	if level >= statusesOnly {
		reduced.Manual = nil
	}
	if level >= essentials {
		reduced.Finalized = nil
	}
	return &reduced
}

func reduceFailure(failure *events.Failure, level detail) *events.Failure {
	if failure == nil || level >= statusesOnly {
		return nil
	}
	brief := *failure
	brief.Manual, brief.Message = nil, shorten(failure.Message)
	return &brief
}

func shorten(message string) string {
	if len(message) <= briefMessage {
		return message
	}
	return strings.ToValidUTF8(message[:briefMessage], "") + " ..."
}
