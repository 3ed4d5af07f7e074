package e2e

import (
	"cmp"
	"crypto/sha256"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	crashSample = flag.Int("crash.sample", 30, "how many trials TestCrashEverywhere draws; 0 runs them all")
	crashSeed   = flag.Uint64("crash.seed", 1, "the seed of that sample, of each request's refusal, and of where recoveries are struck")
)

const password = "correct-horse-battery"

// tally is an action that notes each of its runs for the checker.
func tally(step string) string { return fmt.Sprintf("[{cmd: 'echo %s >> %s'}]", step, tallyFile) }

// database is a component with a Secret, hooks and commands.
func database(version string) component {
	c := config("db", version).with(`---
{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: {{ .Values.password }} } }
` + configMap("db-"+version, "only in this version") +
		hookJob("migrate", "ok", "pre-install,pre-upgrade", "hook-succeeded") +
		configMap("farewell", "", "annotations: {helm.sh/hook: post-delete}"))
	c.values = "password: " + password
	c.onDeploy = fmt.Sprintf("{before: %s, onFailure: %s}", tally("db/before/1"), tally("db/onFailure/1"))
	c.onRemove = fmt.Sprintf("{after: %s}", tally("db/after/1"))
	return c
}

// scenario is an operation to strike.
type scenario struct {
	name string
	// fresh is set if it begins with nothing deployed.
	fresh bool
	args  func(*env) []string
	// code is its exit code if nothing befalls it.
	code int
	// carriedOn, if set, checks what recovery must have done after a kill.
	carriedOn func(*env)
}

var scenarios = []scenario{
	{name: "install", fresh: true, args: func(e *env) []string { return []string{"deploy", e.shop(database("1"), app("web", "one"))} }},
	{name: "upgrade", args: func(e *env) []string { return []string{"deploy", e.shop(database("2"), app("web", "two"))} }},
	{
		name: "failing upgrade", code: 1,
		args: func(e *env) []string {
			return []string{"deploy", e.shop(database("2"), config("new", "2"), app("web", "not-found")), "--on-failure", "rollback"}
		},
		carriedOn: func(e *env) {
			assert.Equal(e, []string{"1", "one"}, []string{e.value("db"), e.value("web")})
			assert.NotContains(e, e.names("configmap"), "configmap/new")
		},
	},
	{name: "prune", args: func(e *env) []string { return []string{"deploy", e.shop(app("web", "one")), "--prune"} }},
	{name: "removal", args: func(*env) []string { return []string{"remove", "shop", "--yes", "--retry-delay", "1ms"} }, carriedOn: (*env).expectNothingLeft},
}

// stage readies a machine for a scenario.
func (s scenario) stage(e *env) *gate {
	e.sensitive = []string{password}
	g := e.withoutDaemon().viaGate()
	if !s.fresh {
		e.ok("deploy", e.shop(database("1"), app("web", "one")))
	}
	return g
}

// trial is one blow at one point of a scenario.
type trial struct {
	scenario
	point point
	blow  blow
	// After a kill, the recovery meets a second blow at its point with this number.
	second blow
	again  int32
}

func (t trial) String() string {
	return strings.ReplaceAll(fmt.Sprintf("%s:%s:%s", t.name, t.blow.name, t.point), "/", ".")
}

// trials runs a scenario undisturbed, and returns those that its points call for.
func (s scenario) trials(t *testing.T) (all []trial) {
	e := envOn(t, plain)
	g := s.stage(e)
	g.start(func(_ point, p passage) { p.pass() }, s.args(e)...).exits(s.code)
	for _, p := range g.open() {
		random := dice(s.name + p.String())
		for _, b := range fitting(slices.Concat(signals, faults), p) {
			all = append(all, trial{s, p, b, signals[random.IntN(len(signals))], 1 + random.Int32N(10)})
		}
		if some := fitting(refusals, p); len(some) > 0 {
			all = append(all, trial{scenario: s, point: p, blow: some[random.IntN(len(some))]})
		}
	}
	return all
}

// dice depend on the seed and their subject alone, so that a point which comes
// and goes with timing changes no other's lot.
func dice(subject string) *rand.Rand {
	return rand.New(rand.NewChaCha8(sha256.Sum256(fmt.Append(nil, *crashSeed, subject))))
}

func fitting(blows []blow, p point) []blow {
	return slices.DeleteFunc(slices.Clone(blows), func(b blow) bool { return !b.fits(p) })
}

// score counts trials. A point that depends on timing may not come up again.
type score struct{ tried, failed, unreached, recoveriesStruck atomic.Int32 }

func TestCrashEverywhere(t *testing.T) {
	t.Parallel()
	var trials []trial
	for _, s := range scenarios {
		trials = append(trials, s.trials(t)...)
	}
	known := len(trials)
	if *crashSample > 0 {
		slices.SortFunc(trials, func(a, b trial) int { return cmp.Compare(dice(a.String()).Uint64(), dice(b.String()).Uint64()) })
		trials = trials[:min(*crashSample, known)]
	}

	var s score
	t.Cleanup(func() {
		fmt.Printf("Of %d points, %d were tried and %d failed; %d did not come up again. %d recoveries were struck too.\n",
			known, s.tried.Load(), s.failed.Load(), s.unreached.Load(), s.recoveriesStruck.Load())
		assert.LessOrEqual(t, s.unreached.Load(), s.tried.Load()/4, "too few blows landed to prove anything")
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

func (t trial) run(e *env, s *score) {
	g := t.stage(e)
	r := g.start(at(t.point, t.blow.strike), t.args(e)...).wait()
	passed := g.open()
	if !slices.Contains(passed, t.point) {
		s.unreached.Add(1)
		return
	}
	s.tried.Add(1)
	opened := slices.Contains(passed, point{"after OperationStarted", 1})
	switch said := r.stderr + r.stdout; t.blow.signal {
	case syscall.SIGKILL:
		require.Equal(e, -1, r.code, said)
	case syscall.SIGINT:
		require.Contains(e, []int{0, t.code, 130}, r.code, said)
		e.checkGuarantees() // it leaves nothing for recovery
	default:
		require.Contains(e, []int{0, 1, 2}, r.code, said)
		require.False(e, r.code == 2 && opened, "exit code 2 says that nothing was changed\n%s", said)
		if r.code != t.code {
			require.Regexp(e, t.blow.words, said, "it says why")
		}
	}

	if t.blow.signal == syscall.SIGKILL && t.strikeRecovery(g) {
		s.recoveriesStruck.Add(1)
	}
	e.ok("recover")
	e.checkGuarantees()
	if t.blow.signal == syscall.SIGKILL && opened && t.carriedOn != nil && t.second.signal == syscall.SIGKILL {
		t.carriedOn(e)
	}

	e.ok("deploy", e.shop(database("3"), app("web", "three")))
	assert.Subset(e, e.recorded(), []string{"db Succeeded: db=Succeeded", "web Succeeded: web=Succeeded"})
	e.ok("remove", "shop", "--yes")
	e.expectNothingLeft()
}

// strikeRecovery reports whether the recovery got as far as its blow.
func (t trial) strikeRecovery(g *gate) bool {
	var count atomic.Int32
	g.start(func(here point, p passage) {
		if crashPoint(here) && count.Add(1) == t.again {
			t.second.strike(p)
		} else {
			p.pass()
		}
	}, "recover").wait()
	g.open()
	return count.Load() >= t.again
}
