package e2e

import (
	"io"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/events"
)

// onTerminal runs decklog on a terminal of a given width. Its stderr has all that the terminal is sent.
func (e *env) onTerminal(width uint16, args ...string) (p *process, keyboard *os.File) {
	p = e.prepare(binary, append(args, "--state-namespace", e.state)...)
	keyboard, err := pty.StartWithSize(p.cmd, &pty.Winsize{Rows: 24, Cols: width})
	require.NoError(e, err)
	go func() {
		defer close(p.ended)
		_, _ = io.Copy(&p.stderr, keyboard)
		_, _ = p.cmd.Wait(), keyboard.Close()
	}()
	return p, keyboard
}

var (
	escapes = regexp.MustCompile(`\x1b\[[0-9]*[A-Za-z]|\r`)
	colours = regexp.MustCompile(`\x1b\[[0-9]*m`)
)

func TestLiveViewShowsEachChartAndWhatItWaitsFor(t *testing.T) {
	e := newEnv(t)
	e.vars = append(e.vars, "TERM=xterm")
	deploy, keyboard := e.onTerminal(120, "deploy", e.shop(config("one", "1"), app("two", "gated"), config("three", "1")))
	frame := regexp.MustCompile(`
  one    one    installed +\d+\.\ds
  two    two    installing +\d+\.\ds  waiting for Deployment \S+/two .*
  three  three  queued *
  1 of 3 steps done after .*
`)
	e.await("the live view", func() bool { return frame.MatchString(escapes.ReplaceAllString(deploy.stderr.String(), "")) })
	_, err := keyboard.WriteString("\x03")
	require.NoError(t, err)
	screen := deploy.exits(130).stderr
	assert.Regexp(t, colours, screen)
	assert.Regexp(t, `two +cancelled .*\n.*three +not started *\nshop is Failed`, escapes.ReplaceAllString(screen, ""))
}

func TestLiveViewRespectsNoColorAndANarrowWindow(t *testing.T) {
	e := newEnv(t)
	e.vars = append(e.vars, "TERM=xterm", "NO_COLOR=1")
	deploy, _ := e.onTerminal(36, "deploy", e.shop(app("a-component-with-a-long-name", "slow")))
	screen := deploy.exits(0).stderr
	assert.NotRegexp(t, colours, screen)
	assert.Contains(t, screen, "waiting for Deployment")
	for line := range strings.Lines(escapes.ReplaceAllString(screen, "")) {
		assert.LessOrEqual(t, len(strings.TrimRight(line, " \n")), 36, line)
	}
}

func TestADumbTerminalGetsPlainLines(t *testing.T) {
	e := newEnv(t)
	e.vars = append(e.vars, "TERM=dumb")
	deploy, _ := e.onTerminal(80, "deploy", e.shop(config("one", "1")))
	screen := deploy.exits(0).stderr
	assert.NotContains(t, screen, "\x1b")
	assert.Contains(t, screen, "installing one 1.0.0")
}

func TestAClosedPipeDoesNotStopADeploy(t *testing.T) {
	e := newEnv(t)
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	require.NoError(t, reader.Close())
	deploy := e.prepare(binary, "deploy", e.shop(app("one", "ok"), app("two", "ok")), "--state-namespace", e.state).cmd
	deploy.Stdout, deploy.Stderr = writer, writer
	require.NoError(t, deploy.Run())
	require.NoError(t, writer.Close())
	e.expect(events.PhaseReady, events.ReasonDeployed)
}

func TestCompletionOffersWhatTheLedgerKnows(t *testing.T) {
	e := newEnv(t)
	complete := func(words ...string) string {
		offer, _, _ := strings.Cut(e.spawn(binary, append([]string{"__complete"}, words...)...).exits(0).stdout, ":4\n")
		return offer
	}
	assert.Empty(t, complete("status", ""))
	assert.NoDirExists(t, e.home)

	e.ok("deploy", e.shop(config("one", "1"), config("two", "2")))
	e.ok("deploy", e.source("shed", config("three", "3")))
	e.ok("remove", "shed", "--yes")
	assert.Equal(t, "shop\tReady\n", complete("remove", "sh"))
	assert.Equal(t, "shed\tRemoved\nshop\tReady\n", complete("history", ""))
	assert.Empty(t, complete("status", "shop", ""))
	assert.Equal(t, "two\n", complete("remove", "shop", "--components", "t"))
	assert.Equal(t, "revert\nrollback\n", complete("deploy", "--on-failure", "r"))
	assert.Equal(t, "json\njsonl\n", complete("history", "-o", "j"))
	assert.Equal(t, "sandbox\n", complete("list", "--context", ""))
}
