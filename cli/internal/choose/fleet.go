package choose

import (
	"errors"
	"os"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/cli/internal/view/phrase"
	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/daemon/query"
	"github.com/decklog/decklog/daemon/team"
)

// fleetReader returns the reader for --fleet: of the shared mirror or, if there is none, of the home's embedded one.
func (s *Scope) fleetReader(args []string) (*query.Reader, error) {
	stream, err := s.fleetStream()
	if err != nil {
		return nil, err
	}
	s.Selected = Filter(s.App, args)
	ctx := s.App.MirrorContext()
	var fleet *query.Fleet
	switch {
	case len(args) > 0 && !s.StateOnly:
		fleet, err = query.ReadFleetPackage(ctx, stream, args[0])
	case s.WholeStream || !s.At.IsZero():
		fleet, err = query.ReadFleet(ctx, stream)
	default:
		fleet, err = query.ReadFleetState(ctx, stream)
	}
	if err != nil {
		return nil, err
	}
	s.noteGaps(fleet.Warnings(), len(fleet.Warnings()))
	if s.Clusters, err = fleet.Clusters(ctx); err != nil {
		return nil, err
	}
	if s.App.Access.Context != "" || s.App.Access.Overrides.Server != "" {
		if fleet, err = s.inNamedCluster(fleet); err != nil {
			return nil, err
		}
	}
	return query.FromFleet(fleet, s.Selected), nil
}

func (s *Scope) fleetStream() (query.Stream, error) {
	config, found, err := s.App.SharedMirror(s.App.MirrorContext())
	if err != nil && !errors.Is(err, team.ErrUnknown) {
		return query.Stream{}, operation.Refuse(err)
	}
	stream := query.Stream{Log: s.App.Log.Logger(os.Stderr)}
	if found {
		s.Mirror, stream.NATS = config, config
		return stream, nil
	}
	if following, _ := s.App.Flags.GetBool("follow"); following { // a command without the flag does not follow
		return stream, app.Usagef("--fleet --follow needs --nats or the cluster's daemon, since the embedded server comes and goes")
	}
	if err != nil {
		s.App.Warn("this is from the home's embedded mirror: " + err.Error())
	}
	stream.HomeDir, err = s.App.HomePath()
	return stream, err
}

// inNamedCluster limits a fleet to the cluster that --context leads to or, if the kubeconfig has no such context, that has that name.
func (s *Scope) inNamedCluster(fleet *query.Fleet) (*query.Fleet, error) {
	c, err := cluster.Locate(s.App.Access)
	if err == nil {
		return fleet.InClusterOf(s.Clusters, c.Target)
	}
	entry, err := s.clusterNamed(err)
	if err != nil {
		return nil, err
	}
	return fleet.LimitTo(s.Clusters, entry.Identity), nil
}

// noteGaps warns of a stream's first faults, and remembers that it has some.
func (s *Scope) noteGaps(faults []string, most int) {
	for _, fault := range faults[:min(len(faults), most)] {
		s.App.Warn(fault)
	}
	if more := len(faults) - most; more > 0 {
		s.App.Warn("the stream has " + phrase.Count(more, "more such fault") + "; `decklog ledger verify --fleet` names them")
	}
	if len(faults) > 0 {
		s.Incomplete = errors.New("the stream lacks events, or has some that conflict; `decklog ledger verify --fleet` names them")
	}
}
