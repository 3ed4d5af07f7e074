package perform

import (
	"sync"

	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

// notes collects what the charts of a deploy render of their NOTES.txt.
type notes struct {
	order []events.Release
	mu    sync.Mutex
	texts map[events.Release]string
}

// collectNotes has a request's notes collected, unless they are hidden.
func collectNotes(req *operation.Request, pkg *spec.Package, hidden bool) *notes {
	n := &notes{texts: map[events.Release]string{}}
	for _, chart := range pkg.Selected() {
		n.order = append(n.order, chart.Release)
	}
	if !hidden {
		req.Notes = n.add
	}
	return n
}

func (n *notes) add(release events.Release, text string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.texts[release] = text
}

// inOrder returns the notes in the order of the package's charts.
func (n *notes) inOrder() (all []view.Notes) {
	for _, release := range n.order {
		if text := n.texts[release]; text != "" {
			all = append(all, view.Notes{Namespace: release.Namespace, Release: release.Name, Text: text})
		}
	}
	return all
}
