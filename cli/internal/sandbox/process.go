package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
)

// tailLines is how much of a program's log an error quotes.
const tailLines = 20

// process is a child with its output in a file. It has its own process group,
// so that ctrl+c in a terminal reaches the parent alone.
type process struct {
	cmd     *exec.Cmd
	logPath string
	exited  chan struct{}
}

func startProcess(program string, args []string, logPath string) (*process, error) {
	log, err := os.Create(logPath)
	if err != nil {
		return nil, err
	}
	defer log.Close()

	cmd := exec.Command(program, args...)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, childAttributes()
	// It gets nothing of the user's environment, from which etcd would take settings. Memory is cheaper here than time,
	// and one thread spares it the waking of others for each request.
	cmd.Env = []string{"GOGC=300", "GOMAXPROCS=1"}
	p := &process{cmd: cmd, logPath: logPath, exited: make(chan struct{})}

	started := make(chan error)
	go func() {
		// Linux signals the parent's death when the forking thread ends, so
		// that thread is kept for as long as the child lives.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(p.exited)
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait() // failure reports the exit status
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

// kill ends the process and waits for that.
func (p *process) kill() {
	_ = p.cmd.Process.Kill()
	<-p.exited
}

// failure returns nil while the process runs, and afterwards why it ended.
func (p *process) failure() error {
	select {
	case <-p.exited:
	default:
		return nil
	}
	if strings.Contains(p.log(), syscall.EADDRINUSE.Error()) {
		return p.withLog(fmt.Errorf("ended: %w", errPortTaken))
	}
	return p.withLog(fmt.Errorf("ended: %s", p.cmd.ProcessState))
}

// withLog puts the program's name before err, and the end of its log after.
func (p *process) withLog(err error) error {
	lines := strings.Split(strings.TrimSpace(p.log()), "\n")
	tail := lines[max(0, len(lines)-tailLines):]
	return fmt.Errorf("%s %w; its log ends:\n%s", filepath.Base(p.cmd.Path), err, strings.Join(tail, "\n"))
}

func (p *process) log() string {
	text, err := os.ReadFile(p.logPath)
	if err != nil {
		return err.Error()
	}
	return string(text)
}
