package e2e

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"

	"github.com/decklog/decklog/daemon/audit"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/ledger/filelock"
	"github.com/decklog/decklog/projector"
)

type verification audit.Verification

func (v verification) verdicts() (all []string) {
	for _, t := range v.Witnesses {
		all = append(all, string(t.Verdict))
	}
	return all
}

func (e *env) verdicts(code int, args ...string) []string {
	e.Helper()
	return decode[verification](e, e.exits(code, append([]string{"ledger", "verify", "-o", "json"}, args...)...).stdout).verdicts()
}

func (e *env) editLedger(edit func(*bolt.Tx) error) {
	db, err := bolt.Open(ledger.File(e.home), 0o600, nil)
	require.NoError(e, err)
	defer db.Close()
	require.NoError(e, db.Update(edit))
}

var stateBucket = []byte("state/" + projector.Version)

func seqKey(seq uint64) []byte { return []byte{7: byte(seq)} }

// rewrite replaces some text in every event and computes all hashes again, so that the chain is valid.
func (e *env) rewrite(old, replacement string) {
	history := e.history()
	e.editLedger(func(tx *bolt.Tx) error {
		var head events.Head
		for _, event := range history {
			event.Data = bytes.ReplaceAll(event.Data, []byte(old), []byte(replacement))
			forged, err := event.Seal(event.Ledger, head, event.Time)
			require.NoError(e, err)
			require.NoError(e, tx.Bucket([]byte("events")).Put(seqKey(event.Seq), forged.Bytes()))
			head = forged.Head()
		}
		require.NoError(e, tx.DeleteBucket(stateBucket))
		return tx.Bucket([]byte("meta")).Put([]byte("head"), append(seqKey(head.Seq), head.Hash...))
	})
}

func TestVerifyNamesWhatTheChainShows(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	e.ok("deploy", e.shop(config("one", "1")), "--message", "the truth")
	intact, history := e.ledgerFile(), e.history()
	for want, changes := range map[string]map[uint64][]byte{
		"event 1 was changed":           {1: bytes.Replace(history[0].Bytes(), []byte("the truth"), []byte("a fiction"), 1)},
		"event 3 is missing":            {3: nil},
		"events 2 and 4 were reordered": {2: history[3].Bytes(), 4: history[1].Bytes()},
	} {
		e.editLedger(func(tx *bolt.Tx) error {
			for seq, stored := range changes {
				require.NoError(t, tx.Bucket([]byte("events")).Delete(seqKey(seq)))
				if stored != nil {
					require.NoError(t, tx.Bucket([]byte("events")).Put(seqKey(seq), stored))
				}
			}
			return nil
		})
		assert.Contains(t, e.exits(4, "ledger", "verify").stderr, want)
		assert.Contains(t, e.exits(4, "history", "-o", "html").stdout, want, "the report says so too")
		e.exits(4, "rebuild", "--nats", "")
		e.setLedgerFile(intact)
	}

	for prefix, reader := range map[string][]string{"package/": {"status", "shop"}, "summary/": {"list"}} {
		e.editLedger(func(tx *bolt.Tx) error {
			key, _ := tx.Bucket(stateBucket).Cursor().Seek([]byte(prefix))
			return tx.Bucket(stateBucket).Put(key, []byte("{"))
		})
		for _, command := range [][]string{reader, {"ledger", "verify"}} {
			assert.Contains(t, e.exits(4, command...).stderr, "`decklog rebuild` derives")
		}
		e.ok("rebuild")
	}
}

func TestEachWitnessCatchesACutTailAndAFullRewrite(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	e.ok("deploy", e.shop(config("one", "1")), "--message", "the truth")
	shorter, earlier := e.ledgerFile(), e.write("earlier.jsonl", e.export())
	e.ok("deploy", e.shop(config("one", "2")))
	intact, head := e.ledgerFile(), strings.TrimSpace(e.ok("ledger", "head").stdout)
	assert.Equal(t, []string{"Agrees", "Agrees", "Agrees"}, e.verdicts(0, "--head", head))
	assert.Equal(t, []string{"Ahead", "Ahead"}, e.verdicts(0, earlier), "an export may be outgrown")
	assert.Contains(t, e.exits(4, "ledger", "verify", earlier, "--strict").stderr, "not proven: a witness knows of later events")
	e.ok("ledger", "verify", "--strict")
	e.verdicts(4, earlier, "--head", head)

	for want, tamper := range map[string]func(){
		"is missing: the ledger once reached": func() { e.setLedgerFile(shorter) },
		"event 1 had another hash":            func() { e.rewrite("the truth", "a fiction") },
	} {
		tamper()
		assert.Equal(t, []string{"Disagrees", "Disagrees", "Disagrees"}, e.verdicts(4, "--head", head))
		assert.Contains(t, e.exits(4, "ledger", "verify").stderr, want)
		assert.Contains(t, e.exits(4, "ledger", "flush").stderr, "have parted")

		alone := e.ok("ledger", "verify", e.write("forged.jsonl", e.export()), "--nats", "", "--kubeconfig", os.DevNull)
		assert.Contains(t, alone.stdout, "no witness vouches for it")
		e.setLedgerFile(intact)
	}

	e.ok("ledger", "flush")
	require.NoError(t, os.Rename(ledger.File(e.home), filepath.Join(e.dir, "hidden")))
	assert.Contains(t, e.exits(4, "ledger", "verify", "--head", head).stderr, "no event is of ledger")
	assert.Contains(t, e.exits(4, "ledger", "verify").stderr, "which it has published")
	assert.Contains(t, e.exits(2, "ledger", "flush").stderr, "no events")
	e.setLedgerFile(intact)
	e.exits(2, "ledger", "verify", "--head", "17")
}

func TestTamperingWithTheStreamIsCaught(t *testing.T) {
	e, n := newFleet(t)
	e.withoutDaemon().ok("deploy", e.shop(config("one", "1")), "--message", "the truth")
	history, head := e.history(), strings.TrimSpace(e.ok("ledger", "head").stdout)
	for seq := len(history) - 1; seq <= len(history); seq++ {
		require.NoError(t, n.stream().DeleteMsg(t.Context(), uint64(seq)))
	}
	assert.Contains(t, e.exits(4, "ledger", "verify", "--fleet").stderr, "(package secrets) disagrees")
	assert.Contains(t, e.exits(4, "ledger", "verify", "--fleet", "--kubeconfig", os.DevNull, "--head", head).stderr, "the noted head")
	e.ok("ledger", "flush")

	forged := bytes.Replace(history[0].Bytes(), []byte("the truth"), []byte("a fiction"), 1)
	ack, err := n.client().Publish(t.Context(), "decklog."+history[0].Ledger+".shop.OperationStarted", forged)
	require.NoError(t, err)
	assert.Contains(t, e.exits(4, "ledger", "verify", "--fleet").stderr, "two versions of event 1")
	assert.NotContains(t, e.export("--fleet"), "a fiction")
	require.NoError(t, n.stream().DeleteMsg(t.Context(), ack.Sequence))
}

func TestFilteredExportIsToldFromOneWithADroppedEvent(t *testing.T) {
	e, _ := newFleet(t)
	e.withoutDaemon().ok("deploy", e.shop(config("one", "1")), "--message", "the truth")
	e.ok("deploy", e.source("blog", config("blog", "1")))
	between := time.Now().Format(time.RFC3339Nano)
	e.ok("deploy", e.shop(config("one", "2")))
	e.ok("ledger", "flush")
	auditor := e.otherMachine()
	offline := func(code int, args ...string) result {
		return auditor.exits(code, append([]string{"ledger", "verify", "--nats", "", "--kubeconfig", os.DevNull}, args...)...)
	}

	for _, filter := range [][]string{{"shop"}, {"blog"}, {"--type", "OperationFinished"}, {"--since", between}, {"--tail", "3"}} {
		file := e.write("part.jsonl", e.export(filter...))
		assert.Contains(t, e.ok("ledger", "verify", file, "--nats", "").stdout, "the export leaves out event", filter)
		assert.NotContains(t, auditor.ok("ledger", "verify", file).stdout, "no witness vouches", filter)
		assert.Contains(t, e.exits(4, "ledger", "verify", file, "--strict").stderr, "not proven: the export leaves out", filter)
		assert.Regexp(t, `(?s)^decklog: \S+ is not proven: it leaves out .*--partial`, offline(4, file).stderr, filter)
		assert.Contains(t, offline(0, file, "--partial").stdout, "no witness vouches for event", filter)
	}
	assert.NoFileExists(t, ledger.File(auditor.home))

	for _, export := range []string{e.export(), e.export("shop")} {
		dropped := e.write("dropped.jsonl", strings.Join(slices.Delete(slices.Collect(strings.Lines(export)), 2, 3), ""))
		assert.Contains(t, auditor.exits(4, "ledger", "verify", dropped).stderr, "event 3 is missing: no filter")
		assert.Contains(t, offline(4, dropped).stderr, "leaves out event")
		forged := e.write("forged.jsonl", strings.Replace(export, "the truth", "a fiction", 1))
		assert.Contains(t, offline(4, forged, "--partial").stderr, "event 1 was changed")
	}
	isolated := e.write("isolated.jsonl", strings.Replace(e.export("--type", "OperationStarted"), "the truth", "a fiction", 1))
	assert.Contains(t, auditor.exits(4, "ledger", "verify", isolated, "--partial").stderr, "event 1 had another hash")
}

func TestFleetExportIsVerifiedLedgerByLedger(t *testing.T) {
	first, _ := newFleet(t)
	second := first.otherMachine()
	for _, e := range []*env{first.withoutDaemon(), second.withoutDaemon(), first} {
		e.ok("deploy", e.shop(config("one", "1")), "--message", "the truth")
		e.ok("ledger", "flush")
	}
	export := first.export("--fleet")
	file := first.write("fleet.jsonl", export)
	v := decode[verification](first, first.ok("ledger", "verify", file, "--strict", "-o", "json").stdout)
	assert.True(t, v.Intact)
	assert.Len(t, v.Ledgers, 2)
	assert.Equal(t, 2, strings.Count(first.otherMachine().ok("ledger", "verify", file, "--nats", "").stdout, "is intact"))

	forged := first.write("forged.jsonl", strings.Replace(export, "the truth", "a fiction", 1))
	assert.Contains(t, second.exits(4, "ledger", "verify", forged, "--nats", "").stderr, "event 1 was changed")
}

func TestVerifyTakesNoErrorForAnAnswer(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	e.ok("deploy", e.shop(config("one", "1")))
	assert.Contains(t, e.verdicts(4, "--strict", "--context", "misspelt"), "Unreachable")

	require.NoError(t, os.MkdirAll(operation.NATSDir(e.home), 0o700))
	lock, err := filelock.Try(filepath.Join(operation.NATSDir(e.home), "door.lock"), filelock.Exclusive)
	require.NoError(t, err)
	defer lock.Release()
	waiting := e.start("ledger", "verify", "--nats", "").awaitSaying("waiting for the process that holds the embedded NATS server")
	assert.Empty(t, waiting.signal(syscall.SIGINT).exits(130).stdout)
}
