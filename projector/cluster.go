package projector

import (
	"cmp"
	"slices"
	"time"

	"github.com/decklog/decklog/events"
)

// Cluster is a cluster that some event was about, as one ledger knows it under one id.
type Cluster struct {
	ID string `json:"id"`
	// Target is the way that it was last reached.
	Target    events.Target `json:"target"`
	FirstSeen time.Time     `json:"firstSeen,omitzero"`
	LastSeen  time.Time     `json:"lastSeen"`
	// Seq is the event at which it was last seen.
	Seq uint64 `json:"seq"`
	// DaemonName is from the last [events.ClusterNamed], and UsedName is the best of the names in all other targets.
	DaemonName Naming `json:"daemonName,omitzero"`
	UsedName   Naming `json:"usedName,omitzero"`
}

// Name returns the name that this ledger alone gives the cluster. [Directory.Name] goes by all ledgers.
func (c *Cluster) Name() string { return cmp.Or(c.DaemonName.Name, c.UsedName.Name, c.Target.Label()) }

func (c *Cluster) apply(e events.Event, payload events.Payload) {
	c.ID = e.Cluster
	switch payload := payload.(type) {
	case events.ClusterNamed:
		c.DaemonName = Naming{events.CleanName(payload.Target.Name), setOnDaemon, e.Time}
		payload.Target.Name = "" // or the name would outlast its withdrawal
		c.reachedBy(e, payload.Target, events.Origin{})
	case events.OperationStarted:
		c.reachedBy(e, payload.Target, payload.Origin)
	case events.RecordAdopted:
		c.reachedBy(e, payload.Target, events.Origin{})
	case events.RevisionObserved:
		c.reachedBy(e, payload.Target, events.Origin{})
	case events.RescueRequested:
		c.reachedBy(e, payload.Target, payload.Origin)
	case events.CancelRequested:
		if payload.Owner == "" {
			return
		}
		c.reachedBy(e, payload.Target, payload.Origin)
	case events.ReleaseStatusChanged, events.SecretProjected, events.RemovalObserved, events.DriftFound, events.DriftCleared:
	default:
		return // the other types can be appended with the cluster down
	}
	c.FirstSeen = cmp.Or(c.FirstSeen, e.Time)
	c.LastSeen, c.Seq = e.Time, e.Seq
}

func (c *Cluster) reachedBy(e events.Event, target events.Target, origin events.Origin) {
	if e.Actor.Daemon {
		target.Name = "" // a daemon names a cluster by an event, which it can take back
	}
	if naming := namingIn(target, origin, e.Time); naming.beats(c.UsedName) {
		c.UsedName = naming
	}
	target.UID = cmp.Or(target.UID, c.Target.UID)
	c.Target = target
}

// Naming is a candidate for a cluster's name.
type Naming struct {
	Name string `json:"name,omitempty"`
	// Rank is higher for a better source of names.
	Rank int       `json:"rank"`
	Time time.Time `json:"time"`
}

// The ranks of a [Naming].
const (
	outsideAddress = iota + 1
	stockContext
	anyContext
	contextOfCI
	setOnCommand
	setOnDaemon
)

// stockContexts are the names that installers and CI snippets give to the context of every cluster.
var stockContexts = []string{"default", "kubernetes-admin@kubernetes", "kubernetes", "admin", "in-cluster"}

// namingIn returns the name that a target offers. From inside a pod that is none, as the address there is alike in all clusters.
func namingIn(target events.Target, origin events.Origin, at time.Time) Naming {
	naming := Naming{Name: target.Label(), Time: at}
	switch context := target.ContextName(); {
	case naming.Name == "", target.Name == "" && target.InPod():
		return Naming{}
	case target.Name != "":
		naming.Rank = setOnCommand
	case context == "":
		naming.Rank = outsideAddress
	case slices.Contains(stockContexts, context):
		naming.Rank = stockContext
	case origin.CIRun == "":
		naming.Rank = anyContext
	default:
		naming.Rank = contextOfCI
	}
	return naming
}

// beats reports whether n is the better name. Of two settings the later wins, so that a cluster can be
// renamed. Of two contexts the earlier wins, so that the name does not follow whoever deployed last.
func (n Naming) beats(other Naming) bool {
	byTime := other.Time.Compare(n.Time)
	if n.Rank >= setOnCommand {
		byTime = -byTime
	}
	return cmp.Or(cmp.Compare(n.Rank, other.Rank), byTime, cmp.Compare(other.Name, n.Name)) > 0
}
