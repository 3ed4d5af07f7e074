package e2e

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/cli/internal/view"
)

// printing has the containers named main print some words. Words with a comma between them stand together only in the log.
func printing(objects, words string) string {
	return strings.ReplaceAll(objects, "{name: main, ", "{name: main, command: [echo, "+words+"], ")
}

func withLogPolicy(hook, policy string) string {
	return strings.Replace(hook, "annotations: {", "annotations: {helm.sh/hook-output-log-policy: '"+policy+"', ", 1)
}

var (
	logLine   = regexp.MustCompile(`(?m)^ +(\S.* \| .*)$`)
	podSuffix = regexp.MustCompile(`(-\w{6,10})?-\w{5}\b`)
)

// logged returns the lines of containers' logs that a command has shown, without the generated part of each pod's name.
func (r result) logged() (lines []string) {
	for _, match := range logLine.FindAllStringSubmatch(r.stderr, -1) {
		label, text, _ := strings.Cut(match[1], " | ")
		lines = append(lines, podSuffix.ReplaceAllString(label, "")+" | "+text)
	}
	return lines
}

// expectNotStored checks that a text is in no file of the home, not in the mirror, and in neither the package secret nor Helm's records.
func (e *env) expectNotStored(text string) {
	e.Helper()
	records, err := e.helmStorage().ListReleases()
	require.NoError(e, err)
	inHelm, err := json.Marshal(records)
	require.NoError(e, err)
	assert.NotContains(e, string(inHelm)+e.export()+e.export("--fleet")+fmt.Sprintf("%s", e.secret().Data), text)
	require.NoError(e, filepath.WalkDir(e.home, func(path string, file fs.DirEntry, err error) error {
		if err == nil && file.Type().IsRegular() {
			content, _ := os.ReadFile(path) // a lock may have gone meanwhile
			assert.False(e, strings.Contains(string(content), text), path)
		}
		return err
	}))
}

func TestHookLogStreamsWhileItRunsAndIsNotStored(t *testing.T) {
	e := newEnv(t)
	migrate := strings.Replace(printing(hookJob("migrate", "gated", "pre-install", "hook-succeeded"), `altering, "orders\ndone"`),
		"containers:", "initContainers: [{name: wait, image: ok, command: [echo, connected]}], containers:", 1)
	deploy := e.start("deploy", e.shop(config("one", "1").with(migrate)), "-o", "json").awaitSaying("| done")
	e.openGate()
	r := deploy.exits(0)
	assert.Equal(t, []string{"migrate/wait | connected", "migrate/main | altering orders", "migrate/main | done"}, r.logged())
	assert.Equal(t, "shop", decode[view.Package](e, r.stdout).Name)
	assert.NotContains(t, r.stdout, "altering orders")
	e.expectNotStored("altering orders")
}

func TestHookLogsOfEveryOperationAreShown(t *testing.T) {
	e := newEnv(t)
	e.awaitDefaultAccount()
	hooks := printing(hookJob("job", "ok", "pre-install,pre-upgrade,pre-rollback,pre-delete", "hook-succeeded")+
		"---\n{apiVersion: v1, kind: Pod, metadata: {name: pod, "+hook("post-install,post-upgrade,post-rollback,post-delete", "hook-succeeded")+"},\n"+
		" spec: {restartPolicy: Never, containers: [{name: main, image: ok}]} }\n", "hello")
	both := []string{"job | hello", "pod | hello"}
	assert.Equal(t, both, e.ok("deploy", e.shop(config("one", "1").with(hooks))).logged())
	assert.Equal(t, []string{"one job | hello", "one pod | hello"}, e.ok("deploy", e.shop(config("one", "2").with(hooks)), "--parallel=2").logged())
	assert.Equal(t, both, e.ok("rollback", "shop", "--yes").logged())
	assert.Equal(t, append(both[:1:1], both...), e.exits(1, "deploy", e.shop(app("one", "not-found").with(hooks))).logged(), "the upgrade and its revert")

	var messages []string
	for line := range strings.Lines(e.ok("remove", "shop", "--yes", "--log-format=json").stderr) {
		messages = append(messages, decode[struct{ Msg string }](e, line).Msg)
	}
	assert.Contains(t, messages, "pod | hello")
}

func TestHookLogPolicyIsHonoured(t *testing.T) {
	t.Parallel()
	for policy, want := range map[string][]string{
		"hook-succeeded":             {"a | well"},
		"hook-failed":                {"b | badly"},
		"hook-succeeded,hook-failed": {"a | well", "b | badly"},
		"never":                      nil,
	} {
		t.Run(policy, func(t *testing.T) {
			e := newEnv(t)
			hook := func(name, image, words string) string {
				return withLogPolicy(printing(hookJob(name, image, "pre-install", "'hook-succeeded,hook-failed'"), words), policy)
			}
			assert.Equal(t, want, e.exits(1, e.deploying(hook("a", "ok", "well")+hook("b", "crash-loop", "badly"))...).logged())
		})
	}
}

func TestHookLogsOfManyPodsAreLimited(t *testing.T) {
	e := newEnv(t)
	shards := strings.Replace(hookJob("shard", "ok", "pre-install", "hook-succeeded"), "backoffLimit: 0", "completions: 12\n  parallelism: 12", 1)
	lines := e.ok(e.deploying(printing(shards, "hello"))...).logged()
	assert.Equal(t, append(slices.Repeat([]string{"shard | hello"}, 10), "shard | (too many pods; logs left out: 2)"), lines)
}

func TestHookLogOfAnEarlierRevisionIsShown(t *testing.T) {
	e := newEnv(t)
	next := e.shop(config("one", "2").with(printing(hookJob("migrate", "gated", "pre-upgrade", "hook-succeeded"), "altering")))
	e.killDuringHook(next)
	retry := e.otherMachine().start("deploy", next).awaitSaying("| altering")
	e.openGate()
	assert.Equal(t, []string{"migrate | altering"}, retry.exits(0).logged())
}

func TestHookLogStaysOutOfTheDaemonsLog(t *testing.T) {
	e := newEnv(t)
	hooks := printing(hookJob("first", "gated", "pre-rollback", "hook-succeeded")+hookJob("second", "ok", "post-rollback", "hook-failed"), "restoring, orders")
	e.ok("deploy", e.shop(config("one", "1").with(hooks)))
	e.ok("deploy", e.shop(config("one", "2").with(hooks)))
	e.start("rollback", "shop", "--yes").awaitSaying("| restoring orders").kill()
	e.openGate()
	e.awaitPhase("Ready")
	e.awaitNoDaemon()
	assert.Equal(t, "restoring orders", e.kubectl("logs", "job/second"), "the daemon has run the hook")
	assert.FileExists(t, filepath.Join(e.home, "daemon.log"))
	e.expectNotStored("restoring orders")
}

// readingSecret is a hook that is given the Secret named db.
func readingSecret(words string) string {
	return strings.Replace(printing(hookJob("migrate", "ok", "pre-install,pre-upgrade", "before-hook-creation"), words),
		"image: ok", "image: ok, envFrom: [{secretRef: {name: db} }]", 1)
}

func TestHookLogIsMasked(t *testing.T) {
	e := newEnv(t)
	e.createNamespace(e.ns)
	e.kubectl("create", "secret", "generic", "db", "--from-literal=word=swordfish", "--from-literal=file=the first line\nthe second line")
	chart := component{name: "one", values: "word: barracuda", objects: "{{ $random := randAlpha 9 }}\n" +
		"---\n{apiVersion: v1, kind: Secret, metadata: {name: own}, stringData: {word: {{ $random }} } }\n" +
		readingSecret(`"values {{ .Values.word }}\nrendered {{ $random }}\nexisting swordfish\nthe first line\nthe second line"`)}
	assert.Equal(t, []string{
		"migrate | values [redacted]", "migrate | rendered [redacted]", "migrate | existing [redacted]", "migrate | [redacted]", "migrate | [redacted]",
	}, e.ok("deploy", e.shop(chart)).logged())

	e.viaProxy().intercept.Store(new(func(w http.ResponseWriter, _ *http.Request, text string) bool {
		asked := strings.Contains(text, "/secrets/db") || strings.Contains(text, "metadata.name%3Ddb")
		if asked {
			http.Error(w, "refused by the test", http.StatusForbidden)
		}
		return asked
	}))
	assert.Equal(t, []string{"migrate | (the log is withheld: it may show the Secret " + e.ns + "/db, which you may not read)"},
		e.ok("deploy", e.shop(chart), "--force").logged())
}

func TestHookLogThatCannotBeReadIsLeftOutQuietly(t *testing.T) {
	t.Parallel()
	for name, hinder := range map[string]func(*env){
		"no permission": func(e *env) { e.asDeployer(func(line string) bool { return !strings.Contains(line, "pods/log") }) },
		"no pods":       func(e *env) { e.asDeployer(func(line string) bool { return !strings.Contains(line, "pods") }) },
		"no kubelet":    func(e *env) { e.viaProxy().refuse(http.StatusInternalServerError, "/log?") },
		"no answer": func(e *env) {
			e.viaProxy().intercept.Store(new(func(_ http.ResponseWriter, r *http.Request, text string) bool {
				asked := strings.Contains(text, "/log?")
				if asked {
					<-r.Context().Done()
				}
				return asked
			}))
		},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			hinder(e)
			r := e.ok(e.deploying(readingSecret("hello"))...)
			assert.NotRegexp(t, `\||\blog\b|warning`, r.stderr)
		})
	}
}

func TestLogOfOneCrashingReplicaStreams(t *testing.T) {
	e := newEnv(t)
	e.awaitDefaultAccount()
	replicas := strings.Replace(printing(deployment("web", "crash-loop"), "lost, database"), "spec:\n", "spec:\n  replicas: 10\n", 1)
	deploy := e.start(e.deploying(replicas+printing(deployment("well", "ok"), "serving"), "--on-failure=keep")...)
	e.await("the logs of two runs", func() bool { return strings.Count(deploy.stderr.String(), "| lost database") >= 2 })
	r := deploy.signal(syscall.SIGINT).exits(130)

	pods := map[string]bool{}
	for _, match := range logLine.FindAllStringSubmatch(r.stderr, -1) {
		pods[strings.Fields(match[1])[0]] = true
	}
	assert.Len(t, pods, 1)
	assert.Regexp(t, `^(web \| \(run \d of the container\);web \| lost database;)+$`, strings.Join(r.logged(), ";")+";")
	e.expectNotStored("lost database")
}
