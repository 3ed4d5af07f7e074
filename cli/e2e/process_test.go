package e2e

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/projector"
)

// process is a running program.
type process struct {
	e              *env
	cmd            *exec.Cmd
	stdout, stderr buffer
	ended          chan struct{}
}

type result struct {
	code           int
	stdout, stderr string
}

type buffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// prepare returns a process that has not started, and that is killed if it takes too long.
func (e *env) prepare(program string, args ...string) *process {
	if program == binary {
		args = e.forHomeAlone(args)
	}
	ctx, cancel := context.WithCancel(context.Background())
	time.AfterFunc(cmp.Or(e.lifetime, 2*waitTimeout), cancel)
	p := &process{e: e, cmd: exec.CommandContext(ctx, program, args...), ended: make(chan struct{})}
	p.cmd.Dir = e.dir
	p.cmd.Env = slices.Concat([]string{
		"PATH=" + e.cluster.Bin + ":" + os.Getenv("PATH"), "HOME=" + e.dir, "KUBECONFIG=" + e.kubeconfig, "DECKLOG_HOME=" + e.home,
		"GOCOVERDIR=" + coverageCounters, timescaleVariable + "=" + strconv.Itoa(e.timescale),
		"GOGC=800", // a short run spends a fifth of its time collecting
	}, e.vars)
	return p
}

func (e *env) spawn(program string, args ...string) *process {
	return e.prepare(program, args...).begin()
}

func (p *process) begin() *process {
	p.cmd.Stdout, p.cmd.Stderr = &p.stdout, &p.stderr
	require.NoError(p.e, p.cmd.Start())
	go func() {
		// Wait also waits for the pipes to close, so a test hangs if a detached daemon has inherited them.
		_ = p.cmd.Wait()
		close(p.ended)
	}()
	return p
}

// start runs decklog in the background, and kills it when the test ends.
func (e *env) start(args ...string) *process {
	p := e.spawn(binary, append(args, "--state-namespace", e.state)...)
	e.Cleanup(func() { p.stop(syscall.SIGKILL) })
	return p
}

// try runs decklog to its end.
func (e *env) try(args ...string) result {
	return e.spawn(binary, append(args, "--state-namespace", e.state)...).wait()
}

func (e *env) exits(code int, args ...string) result {
	e.Helper()
	r := e.try(args...)
	require.Equal(e, code, r.code, "decklog %s\n%s%s", strings.Join(args, " "), r.stderr, r.stdout)
	return r
}

func (e *env) ok(args ...string) result {
	e.Helper()
	return e.exits(0, args...)
}

// interruptAt runs decklog until it has said some things, and then cancels it.
func (e *env) interruptAt(args []string, words ...string) {
	e.Helper()
	p := e.start(args...)
	for _, word := range words {
		p.awaitSaying(word)
	}
	p.signal(syscall.SIGINT).exits(130)
}

// daemon starts a long-running daemon, and returns once it serves.
func (e *env) daemon(args ...string) *process {
	p := e.start(append([]string{"daemon"}, args...)...)
	p.awaitSaying("msg=serving")
	e.Cleanup(func() {
		defer p.stop(syscall.SIGTERM)
		// Work that is unfinished when the daemon is stopped would be left for the next daemon.
		e.await("the daemon to finish its work", func() bool { return e.Failed() || !p.running() || e.nothingUnfinished() })
	})
	return p
}

func (e *env) nothingUnfinished() bool {
	home, err := operation.OpenHome(context.Background(), e.home)
	require.NoError(e, err)
	unfinished, err := operation.Read(context.Background(), home, projector.Unfinished)
	require.NoError(e, err)
	return len(unfinished) == 0
}

// kubectl runs in the releases' namespace, unless the arguments name another.
func (e *env) kubectl(args ...string) string {
	e.Helper()
	r := e.spawn(e.cluster.Bin+"/kubectl", append([]string{"--kubeconfig", e.cluster.Kubeconfig, "-n", e.ns}, args...)...).wait()
	require.Zero(e, r.code, "kubectl %s\n%s", strings.Join(args, " "), r.stderr)
	return strings.TrimSpace(r.stdout)
}

func (p *process) wait() result {
	<-p.ended
	return result{p.cmd.ProcessState.ExitCode(), p.stdout.String(), p.stderr.String()}
}

func (p *process) exits(code int) result {
	p.e.Helper()
	r := p.wait()
	require.Equal(p.e, code, r.code, "%s\n%s%s", p.cmd.Args[1:], r.stderr, r.stdout)
	return r
}

func (p *process) signal(signal syscall.Signal) *process {
	require.NoError(p.e, p.cmd.Process.Signal(signal))
	return p
}

func (p *process) stop(signal syscall.Signal) {
	_ = p.cmd.Process.Signal(signal) // it may have ended
	p.wait()
}

// kill is kill -9, of a process that must still be running.
func (p *process) kill() {
	p.e.Helper()
	p.signal(syscall.SIGKILL).exits(-1)
}

func (p *process) running() bool {
	select {
	case <-p.ended:
		return false
	default:
		return true
	}
}

// awaitSaying waits until the process has printed some text to standard error.
func (p *process) awaitSaying(text string) *process {
	p.e.Helper()
	p.e.await("the words "+text, func() bool { return !p.running() || strings.Contains(p.stderr.String(), text) })
	require.Contains(p.e, p.stderr.String(), text)
	return p
}
