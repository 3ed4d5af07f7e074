package query

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/decklog/decklog/daemon/diff"
	"github.com/decklog/decklog/daemon/internal/badinput"
	"github.com/decklog/decklog/daemon/internal/site"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// Generations names two generations of a package. Generation 0 is nothing at all.
type Generations struct {
	// From defaults to the generation before To, and To to the last.
	From, To *int
}

// CompareGenerations is [Reader.CompareGenerations] for a home's ledger alone.
func CompareGenerations(ctx context.Context, h *site.Home, key events.Key, which Generations) (diff.Package, error) {
	return FromHome(h, projector.Filter{}).CompareGenerations(ctx, key, which)
}

// CompareGenerations says how two generations of a package differ, whichever of the reader's ledgers made them.
// Numbers start again after a removal, so it takes the latest time at which the package had both.
func (r *Reader) CompareGenerations(ctx context.Context, key events.Key, which Generations) (diff.Package, error) {
	past, err := pastOf(ctx, r.source, key)
	if err != nil {
		return diff.Package{}, err
	}
	keys := newDigestKeys(past.writers)
	from, to, err := past.find(which)
	if err != nil {
		return diff.Package{}, badinput.Mark(fmt.Errorf("%s: %w", key.Package, err))
	}

	compared := diff.Package{Name: key.Package, Override: key.Override, From: &from.Generation, To: &to.Generation, Releases: []diff.Release{}}
	for _, chart := range to.charts {
		compared.Releases = append(compared.Releases, past.changes.compare(from.chart(chart.Release), chart, keys))
	}
	for _, chart := range from.charts {
		if gone := to.chart(chart.Release); !gone.Revision.Exists() {
			gone.component = chart.component
			compared.Releases = append(compared.Releases, past.changes.compare(chart, gone, keys))
		}
	}
	return compared, nil
}

// generation is a package as one generation ended.
type generation struct {
	diff.Generation
	charts []installedChart
	// firstDeployed and laterOperations are the package's. ended is set unless the generation was only read from the cluster.
	firstDeployed   time.Time
	laterOperations int
	ended           bool
}

// installedChart has no revision if the release was not installed.
type installedChart struct {
	events.Chart
	component string
}

func (g generation) chart(release events.Release) installedChart {
	if i := slices.IndexFunc(g.charts, func(c installedChart) bool { return c.Release == release }); i >= 0 {
		return g.charts[i]
	}
	return installedChart{Chart: events.Chart{Release: release}}
}

// packagePast is the fold of all that a package has been.
type packagePast struct {
	state projector.Package
	// installations holds the generations from each first deploy to its removal.
	installations [][]generation
	changes       lineage
	// writers has the ledger that recorded each of those.
	writers map[*events.Changes]string
	// growing is what the next changes belong to, if they are continued.
	growing *events.Changes
}

func newPackagePast() *packagePast {
	return &packagePast{changes: lineage{}, writers: map[*events.Changes]string{}}
}

func (p *packagePast) add(e events.Event) error {
	if e.Type == events.TypeChangesRecorded {
		return p.addChanges(e)
	}
	wasLive := p.state.Live()
	if err := p.state.Apply(e); err != nil || !p.state.Live() {
		return err
	}
	if !wasLive {
		p.installations = append(p.installations, nil)
	}
	switch op := p.state.Operation; {
	case e.Type == events.TypeRecordAdopted:
		p.noteGeneration(false)
	case e.Type == events.TypeOperationFinished && op != nil && slices.Contains([]events.OperationKind{events.Deploy, events.Rollback, events.Prune}, op.Kind):
		p.noteGeneration(true)
	}
	return nil
}

func (p *packagePast) addChanges(e events.Event) error {
	payload, err := e.Payload()
	switch recorded, _ := payload.(events.ChangesRecorded); {
	case recorded.Continued && p.growing != nil:
		p.growing.Append(recorded.Changes)
	case recorded.After != nil:
		p.growing = &recorded.Changes
		p.changes[recorded.After.Revision] = p.growing
		p.writers[p.growing] = e.Ledger
	}
	return err
}

// noteGeneration notes the present state as its generation's. Only the end of an operation replaces an earlier note.
func (p *packagePast) noteGeneration(ended bool) {
	now := generation{Generation: diff.Generation{
		Number: p.state.Generation, Version: p.state.Definition.Version, Phase: p.state.Phase, Time: p.state.Changed,
		Sensitive: p.state.Definition.HasSensitiveVariables(),
	}, firstDeployed: p.state.FirstDeployed, laterOperations: p.state.LaterOperations, ended: ended}
	for component, chart := range p.state.Charts() {
		if chart.Revision.Exists() {
			now.charts = append(now.charts, installedChart{events.Chart{Release: chart.Release, Name: chart.Name, Version: chart.Version, Revision: chart.Revision}, component.Name})
		}
	}
	known := &p.installations[len(p.installations)-1]
	switch last := len(*known) - 1; {
	case last >= 0 && (*known)[last].Number > now.Number: // another writer has started counting again
		p.installations = append(p.installations, []generation{now})
	case last < 0 || (*known)[last].Number < now.Number:
		*known = append(*known, now)
	case ended:
		(*known)[last] = now
	}
}

func (p *packagePast) find(which Generations) (from, to generation, err error) {
	err = errors.New("no generation of it that has ended is on record")
	for _, known := range p.installations {
		if len(known) == 0 {
			continue
		}
		first, second, missing := pick(known, which)
		if missing == nil {
			from, to, err = first, second, nil
		} else if err != nil {
			err = missing
		}
	}
	return from, to, err
}

// pick finds two generations among those of one installation.
func pick(known []generation, which Generations) (from, to generation, err error) {
	numbered := func(number int) generation {
		i := slices.IndexFunc(known, func(g generation) bool { return g.Number == number })
		if i >= 0 {
			return known[i]
		} else if number != 0 {
			err = fmt.Errorf("there is no generation %d of it on record; there are %d, from %d to %d, and `decklog log` says who made them",
				number, len(known), known[0].Number, known[len(known)-1].Number)
		}
		return generation{}
	}
	to = known[len(known)-1]
	if which.To != nil {
		to = numbered(*which.To)
	}
	if which.From != nil {
		from = numbered(*which.From)
	} else if err == nil {
		from = numbered(max(to.Number-1, 0))
	}
	return from, to, err
}
