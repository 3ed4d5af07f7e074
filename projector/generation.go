package projector

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/decklog/decklog/events"
)

// maxGoodGenerations is as many generations as Helm keeps revisions of a release.
const maxGoodGenerations = 10

// Generation is a good state that a package can return to. [ReplayGenerations] gives its content.
type Generation struct {
	Number  int       `json:"number"`
	Version string    `json:"version,omitempty"`
	Time    time.Time `json:"time"`
	// By and Message are as in [events.Generation].
	By      string `json:"by,omitempty"`
	Message string `json:"message,omitempty"`
	// Seq is the event after which the package was in that state, or that adopted it.
	Seq uint64 `json:"seq"`
	// State is never nil in a fold.
	State *State `json:"state,omitempty"`
}

// Is reports whether content is that of the generation, in whichever ledger.
func (g Generation) Is(content events.Generation) bool {
	return g.Number == content.Number && g.Time.Equal(content.Time)
}

// brief cuts a user's note to a length at which ten of them take little of the package secret. The history has it whole.
func brief(message string) string {
	const most = 1000
	if len(message) <= most {
		return message
	}
	return strings.ToValidUTF8(message[:most], "") + " ..."
}

func (p *Package) recordGoodGeneration(e events.Event, by, message string) {
	if p.Phase != events.PhaseReady {
		return
	}
	// Another writer may have started counting again.
	p.Good = slices.DeleteFunc(p.Good, func(g Generation) bool { return g.Number >= p.Generation })
	state := stateOf(events.Generation{By: by, Definition: p.Definition, Components: p.Components})
	p.Good = append(p.Good, Generation{Number: p.Generation, Version: p.Definition.Version, Time: e.Time, By: by, Message: message, Seq: e.Seq, State: state})
	p.trimGenerations()
}

func (p *Package) adoptGenerations(e events.Event, adopted []events.Generation) {
	for _, a := range adopted {
		p.Good = slices.DeleteFunc(p.Good, func(g Generation) bool { return g.Number == a.Number })
		p.Good = append(p.Good, Generation{Number: a.Number, Version: a.Definition.Version, Time: a.Time, By: a.By, Message: a.Message, Seq: e.Seq, State: stateOf(a)})
	}
	slices.SortFunc(p.Good, func(a, b Generation) int { return cmp.Compare(a.Number, b.Number) })
	p.trimGenerations()
}

func (p *Package) trimGenerations() {
	for len(p.Good) > maxGoodGenerations {
		i := p.expendableGeneration()
		p.Good = slices.Delete(p.Good, i, i+1)
	}
}

// expendableGeneration returns the index of a generation that only repeats the one before it. If none does, it
// returns that of the oldest which is neither a fallback nor from before decklog, whose revisions outlast the others too.
func (p *Package) expendableGeneration() int {
	for i := 1; i < len(p.Good); i++ {
		if p.Good[i].State.equal(p.Good[i-1].State) {
			return i
		}
	}
	spared := p.fallbacks()
	if by := p.Good[0].By; by == events.ByZarf || by == events.ByHelm {
		spared = append(spared, p.Good[0])
	}
	return slices.IndexFunc(p.Good, func(g Generation) bool { return !slices.Contains(spared, g) })
}

// Content returns what the package holds now as a generation's content. The package must be as of g.Seq.
func (p *Package) Content(g Generation) events.Generation {
	content := events.Generation{Number: g.Number, Time: g.Time, By: g.By, Message: g.Message, Definition: cloneDefinition(p.Definition)}
	for _, c := range p.Components {
		component := events.Component{Name: c.Name, Status: c.Status, Generation: c.Generation, Dropped: c.Dropped}
		for _, chart := range c.Charts {
			component.Charts = append(component.Charts, events.Chart{
				Release: chart.Release, Name: chart.Name, Version: chart.Version, Status: chart.Status,
				Revision: chart.Revision, Repeats: chart.Repeats, NoWait: chart.NoWait, Dropped: chart.Dropped,
				Images: imagesOfOnly(chart, chart.Revision),
			})
		}
		content.Components = append(content.Components, component)
	}
	return content
}

// ReplayGenerations returns the content of some of a package's good generations, in
// their order. Their commands count as another machine's unless they are the ledger's own.
func ReplayGenerations(log iter.Seq2[events.Event, error], key events.Key, ledger string, wanted []Generation) ([]events.Generation, error) {
	found, left := make([]events.Generation, len(wanted)), len(wanted)
	var p Package
	for e, err := range log {
		if err != nil {
			return nil, err
		} else if e.Key != key {
			continue
		}
		payload, err := e.Join(p.Parts)
		if err != nil {
			return nil, err
		}
		if err := p.join(e, payload); err != nil {
			return nil, err
		}
		for i, g := range wanted {
			if g.Seq == e.Seq {
				found[i] = p.contentAt(g, payload, e.Ledger != ledger)
				left--
			}
		}
		if left == 0 {
			break
		}
	}
	if left > 0 {
		return nil, fmt.Errorf("%w: it names a generation of %s that no event made", ErrUnreadable, key.Package)
	}
	return found, nil
}

// contentAt returns a generation's content, given the payload of the event at its Seq.
func (p *Package) contentAt(g Generation, payload events.Payload, foreign bool) events.Generation {
	content := p.Content(g)
	if adopted, ok := payload.(events.GenerationsAdopted); ok {
		if i := slices.IndexFunc(adopted.Generations, g.Is); i >= 0 {
			content = adopted.Generations[i]
		}
	}
	if foreign {
		content.Definition = content.Definition.WithForeign(true)
	}
	return content
}
