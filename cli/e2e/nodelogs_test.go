package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
)

// asHook returns a Job that is deleted however it ends, with more annotations.
func (p pod) asHook(annotations string, more ...string) string {
	return strings.Replace(p.in("Job", more...), "{name: web}",
		"{name: web, annotations: {helm.sh/hook: pre-install, helm.sh/hook-delete-policy: 'hook-succeeded,hook-failed', "+annotations+"} }", 1)
}

func TestNodeLogsOfAHookAreWholeAndMasked(t *testing.T) {
	e := onNode(t)
	e.kubectl("create", "secret", "generic", "db", "--from-literal=word=swordfish")
	migrate := pod{
		script:    `echo "login $WORD"; until test -e /tmp/go; do sleep 0.1; done; head -c 200000 /dev/zero | tr '\0' x; echo; seq 3000; printf done`,
		container: "env: [{name: WORD, valueFrom: {secretKeyRef: {name: db, key: word} } }]",
		spec:      "initContainers: [{name: setup, image: '" + nodeImage + "', command: [echo, ready]}]",
	}
	deploy := e.start(e.deploying(migrate.asHook("", "ttlSecondsAfterFinished: 0"))...).awaitSaying("| login")
	e.kubectl("exec", "job/web", "-c", "main", "--", "sh", "-c", "(sleep 0.2; touch /tmp/go) >/dev/null 2>&1 &")

	want := []string{"web/setup | ready", "web/main | login [redacted]", "web/main | [a line too long to keep]"}
	for n := range 3000 {
		want = append(want, fmt.Sprint("web/main | ", n+1))
	}
	assert.Equal(t, append(want, "web/main | done"), deploy.exits(0).logged())
}

// A Job whose container restarts in place deletes its pod when it gives up, and so before its outcome is known.
func TestNodeLogsOfAFailedHookOutliveItsPod(t *testing.T) {
	e := onNode(t)
	failing := pod{script: "echo trying; sleep 2; echo failed; exit 1"}.asHook("helm.sh/hook-output-log-policy: hook-failed", "backoffLimit: 2")
	r := e.exits(1, e.deploying(strings.Replace(failing, runsOnce, "restartPolicy: OnFailure", 1))...)
	assert.Regexp(t, `^web \| trying;web \| failed;web \| \(run 2 of the container\);web \| trying;web \| failed($|;web \| \(run 3)`, strings.Join(r.logged(), ";"))
}

func TestNodeLogsOfAPodThatFailsItsProbeStream(t *testing.T) {
	e := onNode(t)
	unready := serving("81")
	unready.script = "seq 100; until test -e /tmp/go; do sleep 0.1; done; echo later; " + idle
	deploy := e.start(e.deploying(unready.in("Deployment"), "--on-failure=keep")...).awaitSaying("| 100\n")
	e.kubectl("exec", "deployment/web", "--", "touch", "/tmp/go")
	deploy.awaitSaying("| later")

	var want []string
	for n := 81; n <= 100; n++ {
		want = append(want, fmt.Sprint("web | ", n))
	}
	assert.Equal(t, append(want, "web | later"), deploy.signal(syscall.SIGINT).exits(130).logged())
}
