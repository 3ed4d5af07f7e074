package projector

import (
	"time"

	"github.com/decklog/decklog/events"
)

// Summary is as much of a package as a list of many needs. It is stored beside
// the package, at a fraction of the size.
type Summary struct {
	Key        events.Key    `json:"key"`
	Server     string        `json:"server"`
	Phase      events.Phase  `json:"phase"`
	Reason     events.Reason `json:"reason"`
	Message    string        `json:"message,omitempty"`
	Version    string        `json:"version,omitempty"`
	Generation int           `json:"generation"`
	// Charts counts those on record, and Succeeded those of them with that status.
	Charts    int `json:"charts"`
	Succeeded int `json:"succeeded"`
	// Planned also counts the charts that the last operation has planned and that are not on record. Done counts
	// those of them that are as it meant them to be, and so, unlike Succeeded, none that it never reached or has undone.
	Planned       int       `json:"planned"`
	Done          int       `json:"done"`
	FirstDeployed time.Time `json:"firstDeployed"`
	Changed       time.Time `json:"changed"`
	Blocked       string    `json:"blocked,omitempty"`
	// Drifted counts the objects and releases that have a drift on record, and DriftedObjects only the objects.
	Drifted        int `json:"drifted,omitempty"`
	DriftedObjects int `json:"driftedObjects,omitempty"`

	// Current and LaterOperations are the package's, for [NewestSummaries]. Finding a drift counts
	// as a look at the package, so that a ledger which has only read its secret earlier does not hide that.
	Current         time.Time `json:"current"`
	LaterOperations int       `json:"laterOperations,omitempty"`
	// Ledger, Seq (of its Head) and Adopted are the package's too. They tell whether its secret is newer.
	Ledger  string `json:"ledger,omitempty"`
	Seq     uint64 `json:"seq,omitempty"`
	Adopted string `json:"adopted,omitempty"`

	// These are what the package's methods of the same names return.
	Live       bool      `json:"live,omitempty"`
	Open       bool      `json:"open,omitempty"`
	Unfinished bool      `json:"unfinished,omitempty"`
	Failures   []Failure `json:"failures,omitempty"`
	Running    []Running `json:"running,omitempty"`
}

// Summary sums the package up. A package that its last operation left Ready is Failed here while another tool has broken a release.
func (p *Package) Summary() *Summary {
	s := &Summary{
		Key: p.Key, Server: p.Target.Server, Phase: p.Phase, Reason: p.Reason, Message: p.Message,
		Version: p.Definition.Version, Generation: p.Generation, FirstDeployed: p.FirstDeployed, Changed: p.Changed,
		Blocked: p.Blocked, Live: p.Live(), Open: p.Open(), Unfinished: p.Unfinished(), Failures: p.Failures(), Drifted: len(p.Drift),
		Current: p.Current, LaterOperations: p.LaterOperations, Ledger: p.Ledger, Seq: p.Head.Seq, Adopted: p.Adopted, Running: p.Running(),
	}
	for _, d := range p.Drift {
		if !d.OfRelease() {
			s.DriftedObjects++
		}
		if d.Found.After(s.Current) {
			s.Current = d.Found
		}
	}
	broken := p.driftFailures()
	if len(broken) > 0 && p.Phase == events.PhaseReady {
		s.Phase, s.Reason, s.Message = events.PhaseFailed, broken[0].Reason, broken[0].Message
	}
	s.Planned, s.Done = p.countCharts()
	s.Done = max(s.Done-len(broken), 0)
	s.Succeeded = -len(broken)
	for _, chart := range p.Charts() {
		s.Charts++
		if chart.Status == events.StatusSucceeded {
			s.Succeeded++
		}
	}
	return s
}
