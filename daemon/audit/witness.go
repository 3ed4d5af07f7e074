package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"slices"
	"time"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/parallel"
	"github.com/decklog/decklog/daemon/internal/reconcile"
	"github.com/decklog/decklog/daemon/internal/replica"
	"github.com/decklog/decklog/daemon/internal/site"
	"github.com/decklog/decklog/daemon/timescale"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/ledger/mirror"
	"github.com/decklog/decklog/projector"
)

// clusterTimeout is how long a cluster has to return its package secrets, a login plugin's run included.
var clusterTimeout = timescale.Of(20 * time.Second)

// witnessSnapshot is what the mirror and the package secrets held at one time.
type witnessSnapshot struct {
	secrets    []ledger.Witness
	mirrorName string
	mirror     *mirror.Mirror
	stream     mirror.Snapshot
	// mirrorErr is why the stream could not be read, or nil.
	mirrorErr error
}

// snapshotWitnesses must be called before a live ledger is read. Otherwise a
// deploy in between would look like a cut tail. The home may be nil.
func (v Verifier) snapshotWitnesses(ctx context.Context, h *site.Home) *witnessSnapshot {
	s := &witnessSnapshot{mirrorName: v.mirrorName()}
	s.mirror, s.mirrorErr = replica.Connect(ctx, v.NATS, v.HomeDir)
	if s.mirrorErr == nil {
		s.stream, s.mirrorErr = s.mirror.Snapshot(ctx)
	}
	s.secrets = v.secretWitnesses(ctx, h)
	return s
}

func (v Verifier) mirrorName() string { return "the mirror at " + v.NATS.Server() }

func (s *witnessSnapshot) close() {
	if s.mirror != nil {
		s.mirror.Close()
	}
}

// witnesses returns the witnesses of a chain. If it is a copy, they may know of later events.
func (s *witnessSnapshot) witnesses(ctx context.Context, chain *ledger.Chain, isCopy bool) []ledger.Witness {
	mirrored := ledger.Witness{Name: s.mirrorName, Whole: true}
	switch {
	case s.mirrorErr == nil:
		mirrored = s.stream.WitnessOf(ctx, chain)
		mirrored.Name = s.mirrorName
	case errors.Is(s.mirrorErr, mirror.ErrNoStream):
		mirrored.Marks = markSeq(nil, nil)
	default:
		mirrored.Marks = markSeq(nil, s.mirrorErr)
	}
	all := slices.Clone(s.secrets)
	if !errors.Is(s.mirrorErr, replica.ErrNoMirror) {
		all = slices.Insert(all, 0, mirrored)
	}
	for i := range all {
		all[i].MayLead = isCopy
	}
	return all
}

// checkPublished returns a disagreement for each ledger that a home has
// published and its chain does not continue, as after the file was deleted or swapped.
func checkPublished(homeDir string, chain *ledger.Chain) (all []ledger.WitnessResult) {
	cursors := mirror.CursorDir(homeDir)
	if _, err := os.ReadDir(cursors); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return []ledger.WitnessResult{{Witness: "the home", Verdict: ledger.Unreachable, Detail: err.Error()}}
	}
	for _, mark := range mirror.Published(homeDir) {
		if !slices.Contains(chain.Ledgers(), mark.Ledger) {
			all = append(all, ledger.WitnessResult{Witness: "the home", Verdict: ledger.Disagrees, Detail: fmt.Sprintf(
				"no event is of ledger %s, which it has published; if that was set aside on purpose, delete %s", mark.Ledger, cursors)})
		}
	}
	return all
}

// secretWitnesses reads the package secrets in the verifier's cluster and, if
// home is not nil, in every cluster where that has a package.
func (v Verifier) secretWitnesses(ctx context.Context, h *site.Home) []ledger.Witness {
	var locations []secretLocation
	var unreachable []ledger.Witness
	if v.Access != nil {
		if c, err := cluster.Locate(*v.Access); err == nil {
			locations = addLocation(locations, c.Target, cmp.Or(v.StateNamespace, reconcile.DefaultStateNamespace))
			locations[0].own = c
		} else if v.Access.Context != "" {
			unreachable = append(unreachable, ledger.Witness{Name: "the cluster of context " + v.Access.Context, Marks: markSeq(nil, err)})
		} else if !errors.Is(err, cluster.ErrNotConfigured) {
			unreachable = append(unreachable, ledger.Witness{Name: "the cluster of the current context", Marks: markSeq(nil, err)})
		}
	}
	if h != nil {
		packages, _ := h.Packages(ctx, projector.Filter{}) // the check of the ledger reports unreadable state
		for _, p := range packages {
			if p.Live() && !p.Key.Local() {
				locations = addLocation(locations, p.Target, p.Key.StateNamespace)
			}
		}
	}

	ctx, cancel := context.WithTimeoutCause(ctx, clusterTimeout, fmt.Errorf("no answer within %s", clusterTimeout))
	defer cancel()
	witnesses := make([]ledger.Witness, len(locations))
	_ = parallel.Each(parallel.NoLimit, locations, func(i int, l secretLocation) error {
		var marks []events.Mark
		err := parallel.Safely(func() (err error) {
			marks, err = l.readMarks(ctx)
			return err
		})
		witnesses[i] = ledger.Witness{Name: "the cluster at " + l.target.Server + " (package secrets)", Marks: markSeq(marks, err)}
		return nil // the witness reports the error
	})
	return append(unreachable, witnesses...)
}

// secretLocation is the namespaces of one cluster that hold package secrets.
type secretLocation struct {
	target     events.Target
	namespaces []string
	// own is set for the verifier's cluster, whose overrides no target holds.
	own *cluster.Cluster
}

// addLocation adds a cluster's namespace to a list, unless it is there.
func addLocation(all []secretLocation, target events.Target, namespace string) []secretLocation {
	i := slices.IndexFunc(all, func(l secretLocation) bool { return l.target.SameCluster(target) })
	if i < 0 {
		return append(all, secretLocation{target: target, namespaces: []string{namespace}})
	}
	if !slices.Contains(all[i].namespaces, namespace) {
		all[i].namespaces = append(all[i].namespaces, namespace)
	}
	return all
}

func (l secretLocation) reach(ctx context.Context) (*site.Site, error) {
	if l.own != nil && l.target.Overridden() {
		return &site.Site{Cluster: l.own}, l.own.Identify(ctx)
	}
	return site.Revisit(ctx, "", l.target, site.LastAccess(l.target))
}

func (l secretLocation) readMarks(ctx context.Context) (all []events.Mark, err error) {
	at, err := l.reach(ctx)
	if err != nil {
		return nil, err
	}
	for _, namespace := range l.namespaces {
		marks, err := at.Marks(ctx, namespace)
		if err != nil {
			return nil, err
		}
		all = append(all, marks...)
	}
	return all, nil
}

// markSeq yields err if that is not nil, and otherwise the marks.
func markSeq(marks []events.Mark, err error) iter.Seq2[events.Mark, error] {
	return func(yield func(events.Mark, error) bool) {
		if err != nil {
			yield(events.Mark{}, err)
			return
		}
		for _, mark := range marks {
			if !yield(mark, nil) {
				return
			}
		}
	}
}
