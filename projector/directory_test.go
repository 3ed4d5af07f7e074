package projector_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// visit is all that one ledger holds: some events about the package shop, under one id for the cluster.
type visit struct {
	id       string
	payloads []events.Payload
}

// ledgersOf folds visits that follow each other in time.
func ledgersOf(t *testing.T, visits []visit) (stores []projector.Store) {
	var clock int64
	for i, v := range visits {
		s := newStore(t)
		for _, payload := range v.payloads {
			clock++
			e, err := events.New(events.Key{Cluster: v.id, StateNamespace: "zarf", Package: "shop"}, "op", events.Actor{}, payload)
			require.NoError(t, err)
			e, err = e.Seal(fmt.Sprint("ledger", i), events.Head{Seq: uint64(clock)}, time.Unix(clock, 0))
			require.NoError(t, err)
			fold := projector.NewFold(s.Get)
			require.NoError(t, fold.Apply(e))
			changes, err := fold.Changes()
			require.NoError(t, err)
			maps.Copy(s.docs, changes)
		}
		stores = append(stores, s)
	}
	return stores
}

// directoryOf also checks that the order of the ledgers does not matter.
func directoryOf(t *testing.T, visits ...visit) *projector.Directory {
	stores := ledgersOf(t, visits)
	d, err := projector.NewDirectory(stores...)
	require.NoError(t, err)
	slices.Reverse(stores)
	reversed, err := projector.NewDirectory(stores...)
	require.NoError(t, err)
	assert.Equal(t, d.Entries(), reversed.Entries())
	return d
}

func outside(context, address, uid string) events.Target {
	return events.Target{Kubeconfig: "config", Context: context, Server: "https://" + address, Endpoint: address, UID: uid}
}

func inside(uid string) events.Target { return outside("", "10.96.0.1:443", uid) }

func reached(id string, at events.Target) visit {
	return visit{id, []events.Payload{events.OperationStarted{Kind: events.Deploy, Target: at, Steps: []events.Step{apply}, Deploys: []string{"front"}}}}
}

func (v visit) then(payloads ...events.Payload) visit {
	return visit{v.id, slices.Concat(v.payloads, payloads)}
}

func wroteRevision(number int, uid string) events.Payload {
	return events.ReleaseStatusChanged{StepRef: apply.StepRef, Revision: events.Revision{Number: number, UID: uid}, Status: "failed"}
}

func wroteSecret(instance string) events.Payload { return events.SecretProjected{Instance: instance} }

func adopted(id string, at events.Target, instance string, charts ...events.Chart) visit {
	record := events.Record{Phase: events.PhaseFailed, Components: []events.Component{{Name: "front", Charts: charts}}}
	return visit{id, []events.Payload{events.RecordAdopted{Target: at, Instance: instance, Fingerprint: "same", Record: record}}}
}

func TestDirectoryJoinsOnlyWhatIsOneCluster(t *testing.T) {
	runner := reached("runner", outside("prod", "prod.example", ""))
	failed := events.Chart{Release: web, Status: events.StatusFailed, Revision: events.Revision{Number: 1, UID: "r1"}}
	copied := events.Chart{Release: web, Status: events.StatusSucceeded, Revision: failed.Revision}
	busyDaemon := adopted("daemon", inside("1"), "s1")
	for i := range 50 {
		busyDaemon = busyDaemon.then(wroteRevision(i+1, fmt.Sprint("later", i)))
	}
	for _, c := range []struct {
		name   string
		visits []visit
		want   string
	}{
		{"one UID", []visit{reached("a", outside("prod", "prod.example", "1")), reached("b", inside("1"))}, "a+b"},
		{"rebuilt at one address", []visit{reached("a", outside("prod", "prod.example", "1")), reached("b", outside("prod", "prod.example", "2"))}, "a b"},
		{"contexts of one name", []visit{reached("a", outside("default", "a.example", "")), reached("b", outside("default", "b.example", ""))}, "a b"},
		{"pods under a shared CA", []visit{reached("a", inside("")), reached("b", inside("1"))}, "a b"},
		{"one package secret", []visit{runner.then(wroteSecret("s1")), adopted("daemon", inside("1"), "s1")}, "daemon+runner"},
		{"one package secret, long ago", []visit{runner.then(wroteSecret("s1")), busyDaemon}, "daemon+runner"},
		{"one failed revision", []visit{runner.then(wroteRevision(1, "r1")), adopted("daemon", inside("1"), "", failed)}, "daemon+runner"},
		{"a restored secret", []visit{runner.then(wroteRevision(1, "r1"), wroteSecret("s1")), adopted("daemon", inside("1"), "s2", copied)}, "daemon runner"},
		{"a restored secret, in old events", []visit{runner.then(wroteRevision(1, "r1")), adopted("daemon", inside("1"), "", copied)}, "daemon runner"},
		{"through a third id", []visit{
			runner.then(wroteRevision(1, "r1")), reached("tunnel", outside("prod", "localhost", "")).then(wroteRevision(1, "r1"), wroteSecret("s1")),
			adopted("daemon", inside("1"), "s1"),
		}, "daemon+runner+tunnel"},
		{"one address and CA", []visit{runner, reached("admin", outside("prod", "prod.example", "1"))}, "admin+runner"},
		{"one address and CA, other objects", []visit{
			runner.then(wroteRevision(1, "r1")), reached("admin", outside("prod", "prod.example", "1")).then(wroteRevision(1, "r2")),
		}, "admin runner"},
		{"an id that has met two clusters", []visit{
			runner.then(wroteSecret("s1")), adopted("old", inside("1"), "s1"), runner.then(wroteSecret("s2")), adopted("new", inside("2"), "s2"),
		}, "new old runner"},
		{"an id that has had two UIDs", []visit{
			reached("both", outside("prod", "prod.example", "1")), reached("old", inside("1")),
			reached("both", outside("prod", "prod.example", "2")), reached("new", inside("2")),
		}, "both new old"},
	} {
		t.Run(c.name, func(t *testing.T) {
			var groups []string
			for _, entry := range directoryOf(t, c.visits...).Entries() {
				groups = append(groups, strings.Join(entry.IDs, "+"))
			}
			assert.ElementsMatch(t, strings.Fields(c.want), groups)
		})
	}
}

func TestNewestSummariesListsAJoinedClusterOnce(t *testing.T) {
	stores := ledgersOf(t, []visit{
		reached("runner", outside("prod", "prod.example", "")).then(wroteSecret("s1")),
		adopted("daemon", inside("1"), "s1"), adopted("standby", inside("2"), "s2"),
	})
	newest, err := projector.NewestSummaries(stores, func(events.Key) bool { return true })
	require.NoError(t, err)
	require.Len(t, newest, 2)
	assert.Equal(t, []string{"daemon", "standby"}, []string{newest[0].Key.Cluster, newest[1].Key.Cluster})
}

func TestClusterHasTheBestNameThatItWasGiven(t *testing.T) {
	with := func(context string) visit { return reached("c", outside(context, "prod.example", "1")) }
	set := func(name string) events.Target {
		at := inside("1")
		at.Name = name
		return at
	}
	daemonSets := func(names ...string) (v visit) {
		for _, name := range names {
			v = visit{"d", append(v.payloads, events.ClusterNamed{Target: set(name)})}
		}
		return v
	}
	inCI := visit{"c", []events.Payload{events.OperationStarted{Target: outside("prod", "prod.example", "1"), Origin: events.Origin{CIRun: "url"}}}}
	impersonating := outside("prod (overridden)", "prod.example", "1")
	impersonating.BaseContext = "prod"
	for want, cases := range map[string][][]visit{
		"prod": {
			{reached("d", inside("1")), with("prod"), reached("d", inside("1"))},
			{with("prod"), with("mine"), with("yours")},
			{with("default"), with("prod")},
			{with("laptop"), inCI},
			{reached("c", impersonating)},
			{with("prod"), daemonSets("eu", "")},
		},
		"eu": {
			{reached("c", set("eu")), inCI},
			{reached("c", set("old")), reached("c", set("eu"))},
			{daemonSets("old", "eu"), reached("c", set("mine"))},
			{daemonSets("eu"), daemonSets("mine", "")},
		},
		"prod.example":  {{reached("d", inside("1")), with("staging (overridden)")}},
		"10.96.0.1:443": {{reached("d", inside("1"))}},
		"a [31m b":      {{with("a\x1b[31m\nb")}},
	} {
		for i, visits := range cases {
			assert.Equal(t, want, directoryOf(t, visits...).Name(visits[0].id), "case %d", i)
		}
	}
}

func TestEveryNameThatIsShownChoosesItsCluster(t *testing.T) {
	d := directoryOf(t, reached("a1", outside("default", "a.example", "1")), reached("a2", inside("1")),
		reached("b1", outside("default", "b.example", "2")), reached("c1", outside("prod", "a.example", "3")))
	assert.Equal(t, []string{"default/a1", "a1", "default/b1", "prod"}, []string{d.Name("a2"), d.Identity("a2"), d.Name("b1"), d.Name("c1")})
	for text, want := range map[string]string{"default/a1": "a1", "default/a2": "a1", "a2": "a1", "default/b1": "b1", "prod": "c1"} {
		entry, err := d.Find(text)
		require.NoError(t, err)
		assert.Equal(t, want, entry.Identity, text)
	}
	_, err := d.Find("default")
	require.EqualError(t, err, `2 clusters are named "default"; say which: default/a1, or default/b1`)
	_, err = d.Find("prud")
	require.EqualError(t, err, `no cluster "prud" is on record; those that are: default/a1, default/b1, prod`)

	daemons := d.AsKnownTo([]*projector.Cluster{{ID: "a2"}})
	assert.Equal(t, []string{"a2", "default/a1", "b1", "a1"}, []string{daemons.Identity("a1"), daemons.Name("a1"), daemons.Identity("b1"), d.Identity("a1")})

	assert.Equal(t, "a1", d.Locate(outside("", "tunnel", "1")).Identity)
	assert.Equal(t, "c1", d.Locate(outside("", "a.example", "")).Identity, "the cluster that was last seen there")
	assert.Nil(t, d.Locate(outside("", "a.example", "4")))
}
