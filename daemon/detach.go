package daemon

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/decklog/decklog/daemon/internal/service/homelock"
	"github.com/decklog/decklog/daemon/operation"
)

const maxLogSize = 1 << 20

// Detach starts cmd, which should run a daemon on the home, unless one serves
// it already. The process gets a session of its own, writes to daemon.log, and
// holds none of the caller's files, so nobody who waits for those waits for it.
func Detach(home *operation.Home, cmd *exec.Cmd) error {
	if homelock.Served(home.Dir) {
		return nil
	}
	path := filepath.Join(home.Dir, "daemon.log")
	if info, err := os.Stat(path); err == nil && info.Size() > maxLogSize {
		_ = os.Rename(path, path+".1") // a log that grows is better than no daemon
	}
	log, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()

	// Go's own files close on exec, but those that this process inherited do not.
	open, _ := os.ReadDir("/dev/fd")
	for _, entry := range open {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = "/", nil, log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() { _ = cmd.Wait() }()
	return nil
}
