// Package action runs a package's own commands and waits.
package action

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"github.com/decklog/decklog/daemon/internal/parallel"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger/filelock"
)

// drainDelay is how long output is still read once a command's group has
// ended. Only a process that left the group can hold the pipe open for so long.
const drainDelay = time.Second

// pipeSize is what a pipe holds, so that one read empties it.
const pipeSize = 64 << 10

// Setting is where commands run.
type Setting struct {
	Dir string
	// Env is the environment that commands inherit.
	Env []string
	// Variables holds the package's variables and constants, as NAME=value.
	Variables []string
	// Kubeconfig holds the operation's cluster and no other, if the operation has one.
	Kubeconfig string
	// Target says which files and context Kubeconfig was made from.
	Target events.Target
	// Lock is a file that stays locked for as long as any command may be alive.
	Lock string
	// Capture, if set, takes standard output, which then goes nowhere else.
	Capture io.Writer
}

// Run runs a command to its end, or until ctx or its own limit ends it. No
// process of the command's group outlives the call, or this process.
func Run(ctx context.Context, a events.Action, in Setting, output io.Writer) (err error) {
	if a.TimeLimit() > 0 {
		var cancel context.CancelFunc
		ctx, cancel = limit(ctx, a.TimeLimit())
		defer cancel()
	}
	env := environment(a, in)
	script, err := Script(a.Cmd, env)
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, shell(a), "-e", "-c", script)
	cmd.Dir, cmd.Env = workDir(a, in), env
	// Left to exec, a missing folder would be reported as a missing shell.
	if _, err := os.Stat(cmp.Or(cmd.Dir, ".")); err != nil {
		return fmt.Errorf("enter the command's folder: %w", err)
	}
	copies := parallel.NewGroup(parallel.NoLimit)
	defer func() { err = cmp.Or(copies.Wait(), err) }()
	if output != nil {
		pipe, closePipe, err := pipeTo(output, copies)
		if err != nil {
			return err
		}
		defer closePipe()
		cmd.Stdout, cmd.Stderr = pipe, pipe
	}
	if in.Capture != nil {
		pipe, closePipe, err := pipeTo(in.Capture, copies)
		if err != nil {
			return err
		}
		defer closePipe()
		cmd.Stdout = pipe
	}

	group, err := newGroup(ctx, in.Lock)
	if err != nil {
		return err
	}
	defer group.end()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: group.guard.Process.Pid}
	err = cmd.Run()
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// pipeTo returns a pipe that one of the copies sends to output, and a function that closes the pipe.
// The copy ends within [drainDelay] of that, and fails only by a panic.
func pipeTo(output io.Writer, copies parallel.Group) (pipe *os.File, closePipe func(), err error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	copies.Go(func() error {
		defer r.Close()
		_, _ = io.CopyBuffer(output, struct{ io.Reader }{r}, make([]byte, pipeSize)) // a file would bring a smaller buffer
		return nil
	})
	return w, func() {
		_ = w.Close()
		_ = r.SetReadDeadline(time.Now().Add(drainDelay))
	}, nil
}

// workDir returns the folder that a command runs in. As in Zarf, even an absolute
// dir counts from the working directory.
func workDir(a events.Action, in Setting) string {
	if a.Dir == nil {
		return in.Dir
	}
	return filepath.Join(in.Dir, *a.Dir)
}

func shell(a events.Action) string {
	switch {
	case a.Shell == nil:
		return "sh"
	case runtime.GOOS == "darwin":
		return cmp.Or(a.Shell.Darwin, "sh")
	}
	return cmp.Or(a.Shell.Linux, "sh")
}

// ErrTimeout is wrapped by the error of an action that ran out of time.
var ErrTimeout = errors.New("timed out")

func limit(ctx context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, d, fmt.Errorf("%w after %s", ErrTimeout, d))
}

// group is a process group whose leader is a guard: a shell that waits on a
// pipe from this process and kills the group when that closes, as it does on
// any death. The guard holds the lock, so whoever gets that next knows that the
// group has been killed.
type group struct {
	guard *exec.Cmd
	pipe  io.Closer
	lock  *filelock.Lock
}

func newGroup(ctx context.Context, lockPath string) (*group, error) {
	lock, err := filelock.Acquire(ctx, lockPath, filelock.Shared)
	if err != nil {
		return nil, err
	}
	guard := exec.Command("/bin/sh", "-c", `trap '' HUP INT TERM; read -r _; kill -s KILL 0`)
	guard.ExtraFiles = []*os.File{lock.File()}
	guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	pipe, err := guard.StdinPipe()
	if err == nil {
		err = guard.Start()
	}
	if err != nil {
		lock.Release()
		return nil, fmt.Errorf("start the command's guard: %w", err)
	}
	return &group{guard, pipe, lock}, nil
}

func (g *group) end() {
	// The guard is not reaped yet, so its number cannot have passed to another group.
	_ = syscall.Kill(-g.guard.Process.Pid, syscall.SIGKILL)
	_ = g.pipe.Close()
	_ = g.guard.Wait()
	g.lock.Release()
}
