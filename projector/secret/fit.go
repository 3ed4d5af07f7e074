package secret

import (
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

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

// reportRoom is the size up to which a secret holds what is only there to be shown. The
// rest of the room is enough for all else, so that this never crowds out what an operation needs.
const reportRoom = corev1.MaxSecretSize / 2

// encodeWithin encodes a note. While that exceeds some room, it leaves out the images, and then the progress.
func (n note) encodeWithin(room int) ([]byte, error) {
	text, err := json.Marshal(n)
	if err == nil && len(text) > room && len(n.Images) > 0 {
		n.Images = nil
		text, err = json.Marshal(n)
	}
	if err == nil && len(text) > room && n.Progress != nil {
		n.Progress = nil
		text, err = json.Marshal(n)
	}
	return text, err
}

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
