package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestASavedPlanAllowsWhatDependsOnTheTimeOrOnChance(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	varying := configMap("second", "{{ now | unixEpoch }}") + configMap("day", "{{ now | date `2006-01-02` }}") +
		configMap("named-{{ now.Unix }}", "") + widget("{at: {{ now | unixEpoch }}, dice: [{{ randInt 0 1000000000 }}]}")
	awaitNextSecond := func() (passed int64) {
		passed = time.Now().Unix()
		e.await("the next second", func() bool { return time.Now().Unix() > passed })
		return passed
	}
	for _, version := range []string{"1", "2"} {
		chart := config("one", version).with(varying)
		chart.crds = widgetCRD
		source := e.shop(chart)
		awaitNextSecond() // or the plan would keep the object that the last deploy named after this second
		e.ok("diff", source, "--save", "plan")
		saved := awaitNextSecond()

		e.ok("deploy", source, "--plan", "plan")
		rendered, err := strconv.ParseInt(e.value("second"), 10, 64)
		require.NoError(t, err)
		assert.Greater(t, rendered, saved)
		assert.LessOrEqual(t, rendered, time.Now().Unix())
	}
}

func TestASavedPlanNoticesADeletedObjectOfAReleaseThatChangesAnyway(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	e.ok("deploy", e.shop(config("one", "1").with(configMap("steady", ""))))
	next := e.shop(config("one", "2").with(configMap("steady", "") + configMap("added", "")))
	e.ok("diff", next, "--save", "plan")
	e.kubectl("delete", "configmap/steady")

	refusal := e.exits(2, "deploy", next, "--plan", "plan").stderr
	assert.Contains(t, refusal, "the objects in the cluster: ConfigMap "+e.ns+"/steady (deleted)")
	assert.NotContains(t, refusal, "added")
	assert.Equal(t, "1", e.value("one"))
}

func TestADiffShowsHowHooksChange(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	withHooks := func(command, password, more string) string {
		migration := strings.Replace(hookJob("migrate-{{ .Release.Revision }}", "ok", "pre-upgrade", "hook-succeeded"), "image: ok", "image: ok, command: ["+command+"]", 1)
		secret := fmt.Sprintf("---\n{apiVersion: v1, kind: Secret, metadata: {name: login, annotations: {helm.sh/hook: pre-delete} }, stringData: {word: %s} }\n", password)
		return e.shop(config("one", "1").with(migration + secret + hookJob("steady", "ok", "pre-upgrade", "hook-succeeded") + more))
	}
	e.ok("deploy", withHooks("add-column", "opensesame", configMap("dropped", "", "annotations: {helm.sh/hook: post-upgrade}")))

	shown := e.ok("diff", withHooks("drop-table", "abracadabra", ""), "--save", "plan").stdout
	assert.Contains(t, shown, "~ Job "+e.ns+"/migrate-2: pre-upgrade hook")
	assert.Regexp(t, `(?s)\n- [^\n]*add-column.*\n\+ [^\n]*drop-table`, shown)
	assert.Contains(t, shown, "~ Secret "+e.ns+"/login: pre-delete hook")
	assert.Contains(t, shown, "- ConfigMap "+e.ns+"/dropped: post-upgrade hook")
	assert.Contains(t, shown, "3 hooks changed")
	assert.NotRegexp(t, "no object changes|opensesame|abracadabra|b3BlbnNlc2FtZ|YWJyYWNhZGFicm", shown)
	plan, err := os.ReadFile(filepath.Join(e.dir, "plan"))
	require.NoError(t, err)
	assert.NotContains(t, string(plan), "drop-table")
}

func TestASavedPlanShowsAndHoldsWhatStandsBesideATime(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	e.createNamespace(e.ns)
	e.apply(configMap("outside", "staging"))
	source := e.shop(config("one", "at {{ now | unixEpoch }} to {{ (lookup `v1` `ConfigMap` .Release.Namespace `outside`).data.value }}"))
	assert.Contains(t, e.ok("diff", source, "--save", "plan").stdout, "at (unknown) to staging")

	e.apply(configMap("outside", "production"))
	assert.Contains(t, e.exits(2, "deploy", source, "--plan", "plan").stderr, "renders ConfigMap one otherwise than for the plan")
	e.apply(configMap("outside", "staging"))
	e.ok("deploy", source, "--plan", "plan")
}

func TestASavedPlanAllowsForATimeThatIsStillAsDeployed(t *testing.T) {
	for name, stamp := range map[string]string{"now": "{{ now | date `2006-01-02` }}", "ago": "{{ ago 0 | trunc 2 }}"} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t).withoutDaemon()
			source := e.shop(config("one", stamp))
			e.ok("deploy", source)
			assert.Contains(t, e.ok("diff", source, "--save", "plan").stdout, "(unknown)")
			e.ok("deploy", source, "--plan", "plan")
		})
	}
}
