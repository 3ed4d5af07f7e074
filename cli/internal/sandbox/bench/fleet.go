package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger/mirror"
	"github.com/decklog/decklog/projector"
	"github.com/decklog/decklog/projector/secret"
)

const (
	ledgerCount = 1000
	// Each ledger works on so many of the packages.
	packagesPerLedger = 10
	// people take turns at the ledgers.
	people = 200
	// eventsPerJob is how many of the suite's events stand for one ledger of a single job. It has about half as many.
	eventsPerJob = 50
)

// fleetBench measures commands on a stream that many short-lived homes have filled.
type fleetBench struct {
	*bench
	ctx             context.Context
	dir, url        string
	js              jetstream.JetStream
	eventsPerLedger int
	// packages has each one's generator, and states its state in the ledger that wrote last.
	packages []*generator
	states   map[events.Key]*projector.Package
	ledgers  []string
	// lastBegun is when the last ledger was begun, and lastOperation the id of its last operation.
	lastBegun     time.Time
	lastOperation string
}

func fleetSuite(ctx context.Context, b *bench) error {
	if err := b.inFleet(ctx, ledgerCount, b.events/ledgerCount, (*fleetBench).tryQueries); err != nil {
		return err
	}
	return b.inFleet(ctx, max(b.events/eventsPerJob, 1), 1, (*fleetBench).tryJobs)
}

// inFleet calls work with a server of its own, to which some ledgers have published.
func (b *bench) inFleet(ctx context.Context, ledgers, eventsPerLedger int, work func(*fleetBench) error) error {
	dir, err := os.MkdirTemp(b.dir, "fleet-")
	if err != nil {
		return err
	}
	return withJetStream(filepath.Join(dir, "nats"), func(url string, js jetstream.JetStream) error {
		f := &fleetBench{bench: b, ctx: ctx, dir: dir, url: url, js: js, eventsPerLedger: eventsPerLedger, states: map[events.Key]*projector.Package{}}
		if err := f.fill(ledgers); err != nil {
			return err
		}
		return work(f)
	})
}

// fill creates the stream, and has some ledgers publish to it.
func (f *fleetBench) fill(ledgers int) error {
	if _, err := f.js.CreateStream(f.ctx, jetstream.StreamConfig{Name: mirror.Stream, Subjects: []string{"decklog.*.*.*"}}); err != nil {
		return err
	}
	for i := range packageCount {
		key := events.Key{Cluster: "east", StateNamespace: "zarf", Package: packageName(i)}
		f.packages = append(f.packages, newGenerator(key, events.Target{Server: "https://k8s.example", Endpoint: key.Cluster, UID: key.Cluster}, i))
	}
	progress(fmt.Sprintf("publishing %d events of %d ledgers", ledgers*f.eventsPerLedger, ledgers))
	for range ledgers {
		if err := f.publishLedger(); err != nil {
			return err
		}
	}
	return nil
}

var quickTarget, leanTarget = target{wall: time.Second, heap: 200 * mebibyte}, target{heap: 200 * mebibyte}

func (f *fleetBench) tryQueries() error {
	restored := filepath.Join(f.dir, "restored")
	name := packageName(0)
	if err := f.try(f.command, leanTarget, trial{work: "rebuild --fleet", line: "rebuild --fleet"}); err != nil {
		return err
	}
	err := f.try(f.command, quickTarget,
		trial{work: "list --fleet", line: "list --fleet", wantOutput: "Ready"},
		trial{work: "failed --fleet", line: "failed --fleet", wantOutput: "ErrImagePull"},
		trial{work: "list --fleet, after one more ledger", line: "list --fleet", wantOutput: "Ready", before: f.publishLedger},
		trial{work: "log --fleet", line: "log --fleet", wantOutput: " -> "},
		trial{work: "log, for the team", line: "log --all-clusters", wantOutput: " -> "},
		trial{work: "stats, for the team", line: "stats --all-clusters", wantOutput: name},
		trial{work: "log --fleet, after one more ledger", line: "log --fleet", wantOutput: "deploy", before: f.publishLedger},
		trial{work: "log --fleet PACKAGE", line: "log --fleet " + name, wantOutput: " -> "},
		trial{work: "log --fleet --outcome", line: "log --fleet --outcome failed", wantOutput: "Failed"},
		trial{work: "log --fleet --actor", line: "log --fleet --actor " + personOf(1), wantOutput: personOf(1)},
		trial{work: "log --fleet --since", line: "log --fleet --since " + f.lastBegun.Format(time.RFC3339Nano), wantOutput: "deploy"},
		trial{work: "log --fleet --operation", line: "log --fleet --operation " + f.lastOperation, wantOutput: "service-"},
		trial{work: "log --fleet --image", line: "log --fleet --image " + name + "/api:1.2.0", wantOutput: "starts"},
	)
	if err != nil {
		return err
	}
	return f.try(f.command, leanTarget,
		trial{work: "status --fleet PACKAGE", line: "status --fleet " + name, wantOutput: name},
		trial{work: "history --fleet PACKAGE", line: "history --fleet " + name, wantOutput: "recorded what the cluster holds"},
		trial{work: "history --fleet --type", line: "history --fleet --type RecordAdopted -o jsonl", wantOutput: "predecessor"},
		trial{work: "log --fleet --outcome -o csv", line: "log --fleet --outcome failed -o csv", wantOutput: "Failed"},
		trial{work: "log --fleet -o csv", line: "log --fleet -o csv", wantOutput: " -> "},
		trial{work: "ledger verify --fleet --strict", line: "ledger verify --fleet --strict", wantOutput: "took over: agrees"},
		trial{
			work: "ledger restore of one ledger", line: "ledger restore --home " + restored + " --ledger " + f.ledgers[ledgerCount/2], wantOutput: "Restored",
			before: func() error { return os.RemoveAll(restored) },
		},
	)
}

// tryJobs measures the ordinary day, on which each ledger has one operation.
func (f *fleetBench) tryJobs() error {
	jobs := fmt.Sprintf(", of %d jobs", len(f.ledgers))
	if err := f.try(f.command, target{}, trial{work: "rebuild --fleet" + jobs, line: "rebuild --fleet"}); err != nil {
		return err
	}
	return f.try(f.command, quickTarget,
		trial{work: "list --fleet" + jobs, line: "list --fleet", wantOutput: "service-", before: f.publishLedger},
		trial{work: "log --fleet" + jobs, line: "log --fleet", wantOutput: "deploy", before: f.publishLedger},
		trial{work: "stats" + jobs, line: "stats --all-clusters", wantOutput: "service-", before: f.publishLedger},
	)
}

func personOf(ledger int) string { return fmt.Sprint("developer-", ledger%people) }

// publishLedger adds a ledger that takes some packages over from those before it, and works on them in turn.
func (f *fleetBench) publishLedger() error {
	id, first := fmt.Sprintf("ledger%010d", len(f.ledgers)), len(f.ledgers)*packagesPerLedger
	f.ledgers, f.lastBegun = append(f.ledgers, id), time.Now()
	var head events.Head
	for turn := 0; int(head.Seq) < f.eventsPerLedger; turn++ {
		g := f.packages[(first+turn%packagesPerLedger)%packageCount]
		drafts, err := g.next()
		if err == nil && turn < packagesPerLedger {
			drafts, err = f.adopt(g, drafts)
		}
		if err != nil {
			return err
		}
		for _, draft := range drafts {
			draft.Actor.Person = personOf(len(f.ledgers))
			f.lastOperation = cmp.Or(draft.Operation, f.lastOperation)
			e, err := draft.Seal(id, head, time.Now())
			if err != nil {
				return err
			}
			head = e.Head()
			_, err = f.js.PublishAsync(strings.Join([]string{"decklog", id, e.Package, string(e.Type)}, "."), e.Bytes())
			if err := cmp.Or(err, f.states[g.key].Apply(e)); err != nil {
				return err
			}
		}
	}
	select {
	case <-f.js.PublishAsyncComplete():
		return nil
	case <-f.ctx.Done():
		return f.ctx.Err()
	}
}

// adopt gives a package the state of a new ledger, and puts before some events those by which that reads its secret.
func (f *fleetBench) adopt(g *generator, drafts []events.Event) ([]events.Event, error) {
	last := f.states[g.key]
	f.states[g.key] = &projector.Package{}
	if last == nil || !last.Live() {
		return drafts, nil
	}
	releases := map[events.Release]secret.Release{}
	for _, chart := range last.Charts() {
		releases[chart.Release] = secret.Release{Latest: chart.Revision, Status: chart.HelmStatus}
	}
	stored := &secret.Stored{Package: *last, Predecessor: events.Mark{Ledger: last.Ledger, Head: last.Head}}
	var adoption []events.Event
	for _, payload := range secret.Adopt(f.states[g.key], stored, releases, g.target, time.Now()) {
		draft, err := events.New(g.key, "", author, payload)
		if err != nil {
			return nil, err
		}
		adoption = append(adoption, draft)
	}
	return slices.Concat(adoption, drafts), nil
}

func (f *fleetBench) command(args ...string) *exec.Cmd {
	return f.decklogWith(f.ctx, args, "DECKLOG_NATS_URL="+f.url, "DECKLOG_HOME="+filepath.Join(f.dir, "home"), "KUBECONFIG="+os.DevNull)
}
