package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// printed runs decklog with both its outputs in one pipe, as a CI job's log has them.
func (e *env) printed(args ...string) string {
	script := append([]string{"-c", `exec "$@" 2>&1`, "sh", binary, "--state-namespace", e.state}, args...)
	return e.spawn("sh", script...).exits(0).stdout
}

// onScreen runs decklog on a terminal, agrees to what it asks, and returns the lines that the terminal was sent.
func (e *env) onScreen(width uint16, args ...string) string {
	p, keyboard := e.onTerminal(width, args...)
	_, err := keyboard.WriteString("y\n")
	require.NoError(e, err)
	return escapes.ReplaceAllString(p.wait().stderr, "")
}

// nineCharts writes a package whose charts have notes. Only the fifth depends on the value.
func (e *env) nineCharts(value string) string {
	var charts []component
	for i := range 9 {
		charts = append(charts, config(fmt.Sprint("c", i+1), "1"))
	}
	charts[4] = config("c5", value)
	source := e.shop(charts...)
	for _, chart := range charts {
		e.write(filepath.Join(filepath.Base(source), chart.name, "templates", "NOTES.txt"), "Visit {{ .Release.Name }}.")
	}
	return source
}

func TestAChangingCommandNamesItsClusterAndPrintsOnlyWhatChanges(t *testing.T) {
	e := newEnv(t)
	e.ok("deploy", e.nineCharts("1"))
	server := e.status().Server
	heading := func(work string) string { return "shop: " + work + " cluster sandbox (" + server + ")\n" }
	e.newSigningKey()
	job := func() *env {
		fresh := e.otherMachine()
		fresh.vars = append(slices.Clone(e.vars), "DECKLOG_SIGNING_KEY="+filepath.Join(e.dir, "key"))
		return fresh
	}

	assert.Equal(t, heading("deploy to")+"shop is Ready at generation 2.\n9 charts unchanged.\n", job().printed("deploy", e.nineCharts("1"), "--delete-data"))
	assert.Equal(t, heading("deploy to")+strings.ReplaceAll(`warning: --set-variables UNUSED: nothing that is being deployed uses this variable
  upgrading c5 1.0.0 as NS/c5

NOTES of NS/c5:
Visit c5.

shop is Ready at generation 3.
1 chart changed, 8 unchanged.
`, "NS/", e.ns+"/"), job().printed("deploy", e.nineCharts("2"), "--set=UNUSED=1"))

	asked := job().onScreen(200, "rollback", "shop")
	assert.Contains(t, asked, "decklog will:\n  - return "+e.ns+"/c5 to revision 1\nGo ahead?")
	assert.NotRegexp(t, `[/ ]c[1-46-9]\b`, asked)
	assert.Regexp(t, `\n1 chart changed, 8 unchanged.\n$`, asked)

	e.edit("c1", "edited")
	assert.Regexp(t, `\n1 chart changed, 8 unchanged.\n$`, e.printed("drift", "--repair", "--yes"))
	for work, args := range map[string][]string{
		"repair in": {"drift", "--repair", "--yes"}, "cancel in": {"cancel", "shop"}, "recovery in": {"recover", "shop"}, "rebuild in": {"rebuild"},
	} {
		printed := e.printed(args...)
		assert.True(t, strings.HasPrefix(printed, heading(work)), printed)
	}
	removed := job().printed("remove", "shop", "--components=c9", "--yes")
	assert.True(t, strings.HasPrefix(removed, heading("removal from")), removed)
	assert.True(t, strings.HasSuffix(removed, "\n1 chart removed, 8 unchanged.\n"), removed)
}

func TestAFailedDeployCountsWhatItDidNotReach(t *testing.T) {
	e := newEnv(t)
	e.ok("deploy", e.shop(config("one", "1"), config("two", "1"), config("three", "1"), config("four", "1")))
	failing := e.shop(config("one", "1"), config("two", "2"), config("three", "2").with(rejected), config("four", "2"))
	assert.Contains(t, e.exits(1, "deploy", failing, "--on-failure=rollback").stdout, "\n1 chart failed, 1 undone, 1 not reached, 1 unchanged.\n")
	assert.Contains(t, e.exits(1, "deploy", failing).stdout, "\n1 chart changed, 1 failed, 1 not reached, 1 unchanged.\n")
}

func TestQueriesFitTheTerminalAndLoseNoWord(t *testing.T) {
	e := newEnv(t)
	e.ok("deploy", e.shop(app("web", "ok")), "--message", "the first deploy of the shop, in time for the winter sale")
	e.exits(1, "deploy", e.shop(app("web", "not-found")), "--grace=1s")
	e.awaitNoDaemon()
	for _, command := range []string{"list", "failed", "log", "history", "status shop", "rebuild --check"} {
		args := strings.Fields(command)
		for _, width := range []int{80, 120} {
			screen := e.onScreen(uint16(width), args...)
			for line := range strings.SplitSeq(screen, "\n") {
				if !strings.Contains(line, "decklog ") && len(strings.Fields(line)) > 1 { // neither a command nor a word is broken
					assert.LessOrEqual(t, len(strings.TrimRight(line, " ")), width, "%s:\n%s", command, screen)
				}
			}
			if command == "failed" {
				assert.Subset(t, strings.Fields(screen), strings.Fields(e.failures()[0].Message))
			}
		}
	}
}
