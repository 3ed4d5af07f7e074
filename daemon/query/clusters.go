package query

import (
	"context"
	"fmt"

	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/projector"
)

// Clusters returns the identities and the present names of all the clusters that the reader's ledgers know, whatever its filter selects.
func (r *Reader) Clusters(ctx context.Context) (*projector.Directory, error) {
	return directoryOf(ctx, r.source)
}

func directoryOf(ctx context.Context, from source) (*projector.Directory, error) {
	switch from := from.(type) {
	case homeSource:
		return home.Read(ctx, from.home.Home, func(s projector.Store) (*projector.Directory, error) { return projector.NewDirectory(s) })
	case unrecordedSource:
		return directoryOf(ctx, from.source)
	case fleetSource:
		return from.Clusters(ctx)
	}
	return nil, fmt.Errorf("a %T knows no clusters", from)
}

// Clusters is like [Reader.Clusters]. It reads the fleet's state if only events were read, since those may be of one package.
func (f *Fleet) Clusters(ctx context.Context) (*projector.Directory, error) {
	whole := *f
	if f.state == nil && !f.empty {
		read, err := ReadFleetState(ctx, f.stream)
		if err != nil {
			return nil, err
		}
		whole.state = read.state
	}
	return whole.directory(ctx)
}
