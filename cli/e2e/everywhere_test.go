package e2e

import (
	"cmp"
	"crypto/sha256"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/cli/internal/sandbox/zarfpkg"
	"github.com/decklog/decklog/events"
)

var (
	crashSample = flag.Int("crash.sample", 20, "how many trials TestCrashEverywhere draws; 0 runs them all")
	crashSeed   = flag.Uint64("crash.seed", 1, "the seed of that sample, of each request's refusal, and of where recoveries are interrupted")
	crashOnly   = flag.String("crash.only", "", "a pattern for the trials to draw from, whose names are SCENARIO:FAULT:POINT")
)

const password = "correct-horse-battery"

// logRun returns an action that appends its step's id to runLogFile, so that the checker can count its runs.
func logRun(step string) string { return fmt.Sprintf("[{cmd: 'echo %s >> %s'}]", step, runLogFile) }

// database is a component with a Secret, hooks and commands.
func database(version string) component {
	c := config("db", version).with(`---
{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: {{ .Values.password }} } }
` + configMap("db-"+version, "only in this version") +
		hookJob("migrate", "ok", "pre-install,pre-upgrade", "hook-succeeded") +
		configMap("farewell", "", "annotations: {helm.sh/hook: post-delete}"))
	c.values = "password: " + password
	c.onDeploy = fmt.Sprintf("{before: %s, onFailure: %s}", logRun("db/before/1"), logRun("db/onFailure/1"))
	c.onRemove = fmt.Sprintf("{after: %s}", logRun("db/after/1"))
	return c
}

// withData gives a component a claim, and a StatefulSet that deletes the claims of the pods which it loses.
func withData(c component, claim string, pods int) component {
	return c.with(claimNamed(claim) + losingSet(pods))
}

// scenario is an operation to inject faults into.
type scenario struct {
	name string
	// fresh is set if nothing is deployed before args is called.
	fresh bool
	// airGapped is set if the cluster has a registry and a git server, whose requests are points too.
	airGapped bool
	args      func(*env) []string
	// code is its exit code if no fault is injected.
	code int
	// checkRecovered, if set, checks what recovery must have done after a kill.
	checkRecovered func(*env)
}

var scenarios = []scenario{
	{name: "install", fresh: true, args: func(e *env) []string { return []string{"deploy", e.shop(database("1"), app("web", "one"))} }},
	{name: "upgrade", args: func(e *env) []string { return []string{"deploy", e.shop(database("2"), app("web", "two"))} }},
	{
		name: "failing upgrade", code: 1,
		args: func(e *env) []string {
			return []string{"deploy", e.shop(database("2"), config("new", "2"), app("web", "not-found")), "--on-failure", "rollback"}
		},
		checkRecovered: func(e *env) {
			assert.Equal(e, []string{"1", "one"}, []string{e.value("db"), e.value("web")})
			assert.NotContains(e, e.names("configmap"), "configmap/new")
		},
	},
	{
		name: "push", fresh: true, airGapped: true,
		args: func(e *env) []string {
			archive := e.archive(built{images: []zarfpkg.Image{image("one:1", 0), image("two:1", 0)}, repos: e.commit("first")})
			return []string{"deploy", archive, "--retry-delay", "1ms"}
		},
	},
	{
		name: "renamed claim", fresh: true, code: 1,
		args: func(e *env) []string {
			e.withStorage().ok("deploy", e.shop(withData(app("web", "one"), "old", 2)))
			return []string{"deploy", e.shop(withData(app("web", "not-found"), "new", 1)), "--grace=1ms"}
		},
		checkRecovered: func(e *env) {
			assert.Subset(e, slices.Collect(maps.Keys(e.claims())), []string{"old", "data-db-0", "data-db-1"})
		},
	},
	{
		name: "deleting data", fresh: true,
		args: func(e *env) []string {
			e.withStorage().ok("deploy", e.shop(withData(config("db", "1"), "old", 2), app("web", "one")))
			return []string{"deploy", e.shop(withData(config("db", "2"), "new", 1), app("web", "two")), "--delete-data"}
		},
		checkRecovered: func(e *env) {
			claims := e.claims()
			assert.Contains(e, claims, "data-db-0")
			if claims["old"] == "" || claims["data-db-1"] == "" {
				assert.Equal(e, []string{"2", "two"}, []string{e.value("db"), e.value("web")}, "data goes only with a deploy that stands")
			}
		},
	},
	{name: "prune", args: func(e *env) []string { return []string{"deploy", e.shop(app("web", "one")), "--prune"} }},
	{
		name: "repair",
		args: func(e *env) []string {
			e.kubectl("delete", "deployment/web")
			e.edit("db-1", "edited")
			return []string{"drift", "shop", "--repair", "--yes"}
		},
		checkRecovered: func(e *env) { e.ok("drift", "--exit-code") },
	},
	{name: "removal", args: func(*env) []string { return []string{"remove", "shop", "--yes", "--retry-delay", "1ms"} }, checkRecovered: (*env).expectNothingLeft},
}

// setUp deploys what the scenario starts from, and returns the interceptor to run it through.
func (s scenario) setUp(e *env) *interceptor {
	e.sensitive = []string{password}
	proxy := e.withoutDaemon().viaInterceptor()
	if s.airGapped {
		servers := e.asEnclave()
		servers.registry.handle(proxy.serve)
		servers.git.handle(proxy.serve)
		e.Cleanup(servers.expectAllAccountedFor)
	}
	if !s.fresh {
		e.ok("deploy", e.shop(database("1"), app("web", "one")))
	}
	return proxy
}

// expectAllAccountedFor checks that the history announces all that the servers hold, and that no temporary file is left.
func (e *enclave) expectAllAccountedFor() {
	var announced string
	for _, started := range payloads[events.StepStarted](e.env) {
		announced += fmt.Sprint(started.Images, started.Repository)
	}
	for _, stored := range e.images() {
		for _, digest := range stored.Manifests {
			assert.Contains(e, announced, digest)
		}
	}
	for _, refs := range e.refs() {
		for _, hash := range refs {
			assert.Contains(e, announced, hash)
		}
	}
	e.expectNoTemporaryFile()
}

// trial is one fault at one point of a scenario.
type trial struct {
	scenario
	point point
	fault fault
	// After a kill, the second fault is injected into the recovery, at the crash point numbered secondAt.
	second   fault
	secondAt int32
}

func (t trial) String() string {
	return strings.ReplaceAll(fmt.Sprintf("%s:%s:%s", t.name, t.fault.name, t.point), "/", ".")
}

// trials runs a scenario without faults to find its points, and returns a trial for each fault that applies to
// each.
func (s scenario) trials(t *testing.T) (all []trial) {
	e := envOn(t, plain)
	proxy := s.setUp(e)
	proxy.start(func(_ point, p pausedCall) { p.pass() }, s.args(e)...).exits(s.code)
	for _, p := range proxy.detach() {
		random := seededRand(s.name + p.String())
		for _, b := range applicable(slices.Concat(signals, []fault{lateWrite}, ioFaults), p) {
			all = append(all, trial{s, p, b, signals[random.IntN(len(signals))], 1 + random.Int32N(10)})
		}
		if some := applicable(refusals, p); len(some) > 0 {
			all = append(all, trial{scenario: s, point: p, fault: some[random.IntN(len(some))]})
		}
	}
	return all
}

// seededRand returns a generator that depends only on the seed and the subject. A point that appears only with
// some timings therefore does not change what is drawn for the others.
func seededRand(subject string) *rand.Rand {
	return rand.New(rand.NewChaCha8(sha256.Sum256(fmt.Append(nil, *crashSeed, subject))))
}

func applicable(faults []fault, p point) []fault {
	return slices.DeleteFunc(slices.Clone(faults), func(b fault) bool { return !b.appliesTo(p) })
}

// drawTrials draws some trials by the seed: first one of each fault, and then any.
func drawTrials(trials []trial, size int) []trial {
	slices.SortFunc(trials, func(a, b trial) int {
		return cmp.Compare(seededRand(a.String()).Uint64(), seededRand(b.String()).Uint64())
	})
	var firsts, others []trial
	for _, t := range trials {
		if slices.ContainsFunc(firsts, func(first trial) bool { return first.fault.name == t.fault.name }) {
			others = append(others, t)
		} else {
			firsts = append(firsts, t)
		}
	}
	return slices.Concat(firsts, others)[:min(size, len(trials))]
}

// trialCounts counts trials. A point that depends on timing may not come up again.
type trialCounts struct{ tried, failed, unreached, recoveriesInterrupted atomic.Int32 }

func TestCrashEverywhere(t *testing.T) {
	t.Parallel()
	var trials []trial
	for _, s := range scenarios {
		trials = append(trials, s.trials(t)...)
	}
	only, err := regexp.Compile(*crashOnly)
	require.NoError(t, err)
	trials = slices.DeleteFunc(trials, func(t trial) bool { return !only.MatchString(t.String()) })
	require.NotEmpty(t, trials)
	known := len(trials)
	if *crashSample > 0 {
		trials = drawTrials(trials, *crashSample)
	}

	var s trialCounts
	t.Cleanup(func() {
		fmt.Printf("Of %d points, %d were tried and %d failed; %d did not come up again. %d recoveries were interrupted too.\n",
			known, s.tried.Load(), s.failed.Load(), s.unreached.Load(), s.recoveriesInterrupted.Load())
		assert.LessOrEqual(t, s.unreached.Load(), s.tried.Load()/4, "too few faults were injected to prove anything")
	})
	for _, trial := range trials {
		t.Run(trial.String(), func(t *testing.T) {
			t.Cleanup(func() {
				if t.Failed() {
					s.failed.Add(1)
				}
			})
			trial.run(newEnv(t), &s)
		})
	}
}

func (t trial) run(e *env, s *trialCounts) {
	proxy := t.setUp(e)
	r := proxy.start(at(t.point, t.fault.inject), t.args(e)...).wait()
	passed := proxy.detach()
	if !slices.Contains(passed, t.point) {
		s.unreached.Add(1)
		return
	}
	s.tried.Add(1)
	started := slices.Contains(passed, point{"after OperationStarted", 1})
	switch said := r.stderr + r.stdout; t.fault.signal {
	case syscall.SIGKILL:
		require.Equal(e, -1, r.code, said)
	case syscall.SIGINT:
		require.Contains(e, []int{0, t.code, 130}, r.code, said)
		e.checkGuarantees() // it leaves nothing for recovery
	default:
		require.Contains(e, []int{0, 1, 2}, r.code, said)
		require.False(e, r.code == 2 && started, "exit code 2 says that nothing was changed\n%s", said)
		if r.code != t.code {
			require.False(e, t.fault.harmless && t.point.isAPI(), "it has changed the outcome\n%s", said)
			require.Regexp(e, t.fault.errorPattern, said, "it says why")
		}
	}

	if t.fault.signal == syscall.SIGKILL {
		interrupted := t.interruptRecovery(proxy)
		if interrupted {
			s.recoveriesInterrupted.Add(1)
		}
	}
	e.ok("recover")
	if t.fault.name == lateWrite.name {
		e.land()
		e.deleteUnlistedRecords()
	}
	e.checkGuarantees()
	if t.fault.signal == syscall.SIGKILL && started && t.checkRecovered != nil && t.second.signal == syscall.SIGKILL {
		t.checkRecovered(e)
	}

	e.ok("deploy", e.shop(database("3"), app("web", "three")))
	assert.Subset(e, e.recorded(), []string{"db Succeeded: db=Succeeded", "web Succeeded: web=Succeeded"})
	e.ok("remove", "shop", "--yes")
	e.expectNothingLeft()
	assert.Empty(e, e.claims())
}

// interruptRecovery runs a recovery with the second fault, and reports whether that was injected.
func (t trial) interruptRecovery(proxy *interceptor) bool {
	var count atomic.Int32
	proxy.start(func(here point, p pausedCall) {
		if !isCrashPoint(here) {
			p.pass()
			return
		}
		nth := count.Add(1)
		if nth == t.secondAt {
			t.second.inject(p)
		} else {
			p.pass()
		}
	}, "recover").wait()
	proxy.detach()
	return count.Load() >= t.secondAt
}
