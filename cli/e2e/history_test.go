package e2e

import (
	"encoding/csv"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/events"
)

func TestHistoryAnswersAnAuditor(t *testing.T) {
	e := newEnv(t)
	const run = "https://lab.example/shop/-/jobs/9"
	e.vars = append(e.vars, "CI_JOB_URL="+run)
	user := e.kubectl("auth", "whoami", "-o", "jsonpath={.status.userInfo.username}")
	e.ok("deploy", e.shop(config("one", "1")), "--message", "=CHG-1 <b>")
	between := time.Now().Format(time.RFC3339Nano)
	e.ok("remove", "shop", "--yes")

	started := payloads[events.OperationStarted](e)
	for _, s := range started {
		assert.Equal(t, events.Origin{KubernetesUser: user, CIRun: run}, s.Origin)
		assert.Equal(t, "1.0.0", s.Steps[0].Version)
	}
	assert.Equal(t, payloads[events.DefinitionRecorded](e)[0].Definition.Digest, started[0].Source)
	assert.Regexp(t, `(?s)^shop, operation \w+\n +1 .* started a deploy as generation 1: =CHG-1 <b>\n +as the Kubernetes user `+user+`\n +in the CI run `+run+
		`.* from the source hmac-sha256:\w+\n.* installing one 1.0.0 .*\n\nshop, operation \w+\n`, e.ok("history").stdout)

	ends := func(filters ...string) int {
		return len(eventsIn(e, e.export(append(filters, "--type", "operationfinished")...)))
	}
	first := e.history()[0]
	assert.Equal(t, []int{2, 2, 2, 0, 1, 1, 1, 2}, []int{
		ends("shop"), ends("--actor", user), ends("--actor", first.Actor.String()), ends("--actor", "nobody"),
		ends("--since", between), ends("--until", between), ends("--operation", first.Operation), ends("--since", "7d"),
	})
	assert.Equal(t, events.PhaseReady, decode[view.Package](e, e.ok("status", "shop", "--at", between, "-o", "json").stdout).Phase)
	assert.Regexp(t, `shop +1.0.0 +Ready`, e.ok("list", "--at", between).stdout)

	rows, err := csv.NewReader(strings.NewReader(e.ok("history", "-o", "csv").stdout)).ReadAll()
	require.NoError(t, err)
	assert.Len(t, rows, 1+len(e.history()))
	assert.Subset(t, rows[1], []string{user, run, started[0].Source, first.Head().Hash})
	assert.Contains(t, e.ok("history", "-o", "csv", "--type", "OperationFinished").stdout, user+","+run)
	page := e.ok("history", "-o", "html").stdout
	for _, want := range []string{`">passed`, "=CHG-1 &lt;b&gt;", `Removed">Removed`, `class="bar Succeeded"`, `<a href="` + run} {
		assert.Contains(t, page, want)
	}
}

func TestTailIsTheEndOfWhatTheOtherFiltersGive(t *testing.T) {
	e, _ := newFleet(t) // other tests' events would move the end of a shared stream
	e.withoutDaemon()
	user := e.kubectl("auth", "whoami", "-o", "jsonpath={.status.userInfo.username}")
	e.ok("deploy", e.shop(config("one", "1")))
	between := time.Now().Format(time.RFC3339Nano)
	e.ok("deploy", e.shop(config("one", "2")))
	e.ok("ledger", "flush")

	lines := func(args ...string) []string {
		return slices.Collect(strings.Lines(e.ok(append([]string{"history"}, args...)...).stdout))
	}
	for _, filters := range [][]string{
		{}, {"shop"}, {"--until", between}, {"--actor", user}, {"--actor", user, "--type", "StepFinished"},
		{"--actor", "nobody"}, {"--fleet"}, {"--fleet", "--actor", user},
	} {
		all := lines(append(filters, "-o", "jsonl")...)
		for _, n := range []int{0, 3, 1000} {
			assert.Equal(t, strings.Join(all[max(0, len(all)-n):], ""), e.export(append(filters, "--tail", strconv.Itoa(n))...), "%d of %v", n, filters)
		}
	}
	rows := lines("-o", "csv")
	assert.Equal(t, slices.Concat(rows[:1], rows[len(rows)-3:]), lines("-o", "csv", "--tail", "3"), "each row still names the Kubernetes user")
	assert.Len(t, decode[[]events.Event](e, e.ok("history", "-o", "json", "--tail", "3").stdout), 3)
	assert.Len(t, lines("--tail", "2"), 3)
	assert.Contains(t, e.ok("history", "-o", "html", "--tail", "3").stdout, "--tail 3")
	assert.Contains(t, e.exits(2, "history", "--tail", "-1").stderr, "cannot be -1")

	last, before := e.export("--tail", "1"), e.export()
	following := e.start("history", "--follow", "--tail", "1", "-o", "jsonl")
	e.await("the follower to print the last event", func() bool { return following.stdout.String() == last })
	e.ok("remove", "shop", "--yes")
	want := last + strings.TrimPrefix(e.export(), before)
	e.await("the follower to print the removal", func() bool { return following.stdout.String() == want })
}

func TestFollowPrintsEventsAsTheyCome(t *testing.T) {
	e := newEnv(t)
	following := e.start("history", "--follow", "--all-clusters", "-o", "jsonl")
	e.ok("deploy", e.shop(config("one", "1")))
	e.await("the follower to print the whole history", func() bool { return following.stdout.String() == e.export() })
}

func TestExportOfOneClusterAmongSeveralSaysThatItIsPartial(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	e.viaProxy()
	e.ok("deploy", e.shop(config("one", "1")))
	e.pointAt(e.cluster)
	e.ok("deploy", e.shop(config("one", "2")))

	partial := e.ok("history", "-o", "jsonl")
	assert.Contains(t, partial.stderr, "leaves out some packages")
	assert.Contains(t, e.ok("ledger", "verify", e.write("partial.jsonl", partial.stdout)).stdout, "the export leaves out events 1 to")
	e.ok("ledger", "verify", e.write("whole.jsonl", e.export("--all-clusters")))
	assert.Len(t, decode[[]view.Summary](e, e.ok("list", "--all-clusters", "-o", "json").stdout), 2)
}

func TestReaderThatLeavesEarlyGetsNoComplaint(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	e.ok("deploy", e.shop(config("one", "1")), "--message", strings.Repeat("longer than a pipe holds ", 4000))
	r := e.spawn("sh", "-c", `{ "$0" history --local -o jsonl; echo $? >&2; } | true`, binary).wait()
	assert.Equal(t, "141\n", r.stderr)
}
