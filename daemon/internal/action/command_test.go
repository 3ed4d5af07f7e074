package action

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger/filelock"
)

const (
	// ownerDir makes the test binary an owner that runs lingering in that folder.
	ownerDir = "DECKLOG_TEST_OWNER_DIR"
	// lingering is a command that holds its folder's FIFO open, as its child does.
	lingering   = `trap '' HUP TERM; exec 3>alive; sleep 60 & echo started >&3; wait`
	testTimeout = 20 * time.Second
)

func TestMain(m *testing.M) {
	if dir := os.Getenv(ownerDir); dir != "" {
		fmt.Println(Run(context.Background(), events.Action{Cmd: lingering}, setting(dir), nil))
		return
	}
	os.Exit(m.Run())
}

func setting(dir string) Setting {
	return Setting{Dir: dir, Env: []string{"PATH=" + os.Getenv("PATH")}, Kubeconfig: "pinned", Lock: filepath.Join(dir, "lock")}
}

func run(t *testing.T, a events.Action, in Setting) (string, error) {
	var out strings.Builder
	err := Run(t.Context(), a, in, &out)
	return out.String(), err
}

// pulse is a FIFO that a command's processes hold open. It reaches its end when
// the last of them has died, whether or not anybody has reaped them.
type pulse struct {
	t     *testing.T
	lines *bufio.Reader
	// held keeps the FIFO from ending before the command has opened it.
	held *os.File
}

func newPulse(t *testing.T, dir string) pulse {
	path := filepath.Join(dir, "alive")
	require.NoError(t, syscall.Mkfifo(path, 0o600))
	r, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	require.NoError(t, err)
	t.Cleanup(func() { r.Close() })
	w, err := os.OpenFile(path, os.O_WRONLY, 0)
	require.NoError(t, err)
	require.NoError(t, syscall.SetNonblock(int(r.Fd()), false))
	giveUp := time.AfterFunc(testTimeout, func() { w.Close() })
	t.Cleanup(func() { giveUp.Stop() })
	return pulse{t, bufio.NewReader(r), w}
}

func (p pulse) awaitStart() {
	_, err := p.lines.ReadString('\n')
	require.NoError(p.t, err, "the command did not start")
	require.NoError(p.t, p.held.Close())
}

func (p pulse) awaitDeath() {
	began := time.Now()
	_, err := p.lines.ReadByte()
	require.ErrorIs(p.t, err, io.EOF)
	require.Less(p.t, time.Since(began), testTimeout, "the command ran to its own end")
}

func TestRunStopsAtTheFirstFailure(t *testing.T) {
	out, err := run(t, events.Action{Cmd: "echo out; echo err >&2; (exit 3); echo never"}, setting(t.TempDir()))
	assert.EqualError(t, err, "exit status 3")
	assert.Equal(t, "out\nerr\n", out)
}

func TestRunSetsTheEnvironment(t *testing.T) {
	t.Setenv("AMBIENT", "leaked")
	in := setting(t.TempDir())
	in.Env = append(in.Env, "A=owner", "B=owner", "C=owner")
	in.Variables = []string{"C=package"}
	out, err := run(t, events.Action{Cmd: `echo "$A $B $C $AMBIENT"`, Env: []string{"B=action", "C=action"}}, in)
	require.NoError(t, err)
	assert.Equal(t, "owner action package \n", out)
}

func TestRunEntersTheFolder(t *testing.T) {
	in, a := setting(t.TempDir()), events.Action{Cmd: "pwd", Dir: new("/sub")}
	sub := filepath.Join(in.Dir, "sub")
	_, err := run(t, a, in)
	require.ErrorContains(t, err, sub)

	require.NoError(t, os.Mkdir(sub, 0o700))
	out, err := run(t, a, in)
	require.NoError(t, err)
	assert.Equal(t, sub+"\n", out)
}

func TestRunUsesTheActionsShell(t *testing.T) {
	_, err := run(t, events.Action{Cmd: "true", Shell: &events.Shell{Linux: "no-such-shell", Darwin: "no-such-shell"}}, setting(t.TempDir()))
	assert.ErrorIs(t, err, exec.ErrNotFound)
}

func TestRunHeedsItsTimeLimit(t *testing.T) {
	_, err := run(t, events.Action{Cmd: "sleep 60", MaxTotalSeconds: new(1)}, setting(t.TempDir()))
	require.ErrorIs(t, err, ErrTimeout)
	assert.EqualError(t, err, "timed out after 1s")
}

func TestRunEndsBackgroundChildren(t *testing.T) {
	in := setting(t.TempDir())
	pulse := newPulse(t, in.Dir)
	_, err := run(t, events.Action{Cmd: strings.TrimSuffix(lingering, "; wait")}, in)
	require.NoError(t, err)
	pulse.awaitStart()
	pulse.awaitDeath()
}

func TestRunEndsWithItsContext(t *testing.T) {
	in := setting(t.TempDir())
	pulse := newPulse(t, in.Dir)
	ctx, cancel := context.WithCancelCause(t.Context())
	ended := make(chan error, 1)
	go func() { ended <- Run(ctx, events.Action{Cmd: lingering}, in, io.Discard) }()

	pulse.awaitStart()
	cancel(assert.AnError)
	assert.ErrorIs(t, <-ended, assert.AnError)
	pulse.awaitDeath()
}

func TestACommandDiesWithItsOwner(t *testing.T) {
	in := setting(t.TempDir())
	pulse := newPulse(t, in.Dir)
	self, err := os.Executable()
	require.NoError(t, err)
	owner := exec.CommandContext(t.Context(), self)
	owner.Env = append(os.Environ(), ownerDir+"="+in.Dir)
	require.NoError(t, owner.Start())
	pulse.awaitStart()
	_, err = filelock.Try(in.Lock, filelock.Exclusive)
	require.ErrorIs(t, err, filelock.ErrHeld)

	require.NoError(t, owner.Process.Kill())
	require.EqualError(t, owner.Wait(), "signal: killed")
	ctx, cancel := context.WithTimeout(t.Context(), testTimeout)
	defer cancel()
	lock, err := filelock.Acquire(ctx, in.Lock, filelock.Exclusive)
	require.NoError(t, err)
	defer lock.Release()
	pulse.awaitDeath()
}

func TestTheGuardHoldsTheLockUntilItHasKilled(t *testing.T) {
	path := setting(t.TempDir()).Lock
	g, err := newGroup(t.Context(), path)
	require.NoError(t, err)

	// An owner's death closes these two files; here it does so one at a time.
	require.NoError(t, g.lock.File().Close())
	_, err = filelock.Try(path, filelock.Exclusive)
	assert.ErrorIs(t, err, filelock.ErrHeld)
	require.NoError(t, g.pipe.Close())
	require.EqualError(t, g.guard.Wait(), "signal: killed")

	lock, err := filelock.Try(path, filelock.Exclusive)
	require.NoError(t, err)
	lock.Release()
}

func TestSpellCanBePasted(t *testing.T) {
	in := setting(filepath.Join(t.TempDir(), "it's here"))
	require.NoError(t, os.Mkdir(in.Dir, 0o700))
	a := events.Action{Cmd: "echo \"$WORD\" 'and'\npwd\n", Env: []string{"WORD=a=$b 'c'"}}
	out, err := exec.CommandContext(t.Context(), "sh", "-c", Spell(a, in)).Output()
	require.NoError(t, err)
	assert.Equal(t, "a=$b 'c' and\n"+in.Dir+"\n", string(out))
}

func TestAPanicInShowingOutputFailsTheCommand(t *testing.T) {
	output := &Output{Redact: func(string) string { panic("broken") }}
	assert.ErrorContains(t, Run(t.Context(), events.Action{Cmd: "echo hello"}, setting(t.TempDir()), output), "panic: broken")
}
