package e2e

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/events"
)

func TestReleaseBuildHasNoCrashPoints(t *testing.T) {
	t.Parallel()
	for program, want := range map[string]bool{binary: false, crashable: true} {
		code, err := os.ReadFile(program)
		require.NoError(t, err)
		assert.Equal(t, want, bytes.Contains(code, []byte("DECKLOG_CRASHPOINTS")), program)
	}
}

func TestFullDiskStopsADeployBeforeAnyUnrecordedChange(t *testing.T) {
	e := newEnv(t)
	proxy := scenarios[0].setUp(e)
	deploy := proxy.start(at(point{"before ObjectsAnnounced", 2}, fillDisk), "deploy", e.shop(config("one", "1"), config("two", "1")))
	assert.Regexp(t, "append to the ledger: .*ledger.db: file too large", deploy.exits(1).stderr)
	assert.Equal(t, []string{"configmap/one"}, e.objects())
	proxy.detach()
	e.ok("recover")
}

func TestAutomaticDaemonOutlastsAFullDisk(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	deploy := e.start("deploy", e.shop(app("one", "gated"))).awaitSaying("waiting for Deployment")
	daemon := e.start("daemon", "--until-idle").awaitSaying("msg=serving")
	limitFiles := func(size string) {
		e.spawn("prlimit", "--fsize="+size+":", "--pid", strconv.Itoa(daemon.cmd.Process.Pid)).exits(0)
	}
	limitFiles("0")
	deploy.kill()
	daemon.awaitSaying("recovery is blocked, and will be tried again")
	limitFiles("unlimited")
	daemon.exits(0)
	e.expect(events.PhaseFailed, events.ReasonInterrupted)
}

func TestStoppedProcessThatHoldsTheLedgerIsPointedOut(t *testing.T) {
	e := newEnv(t)
	stopped := make(chan struct{})
	deploy := scenarios[0].setUp(e).start(at(point{"before StepStarted", 1}, func(p pausedCall) {
		p.sendSignal(syscall.SIGSTOP)
		close(stopped)
	}), "deploy", e.shop(config("one", "1")))
	<-stopped

	e.start("list").awaitSaying("look for a stopped decklog").signal(syscall.SIGINT).exits(130)
	list := e.start("list").awaitSaying("ledger.db.lock")
	deploy.signal(syscall.SIGCONT).exits(0)
	assert.Contains(t, list.exits(0).stdout, "shop")
}

func TestReadOnlyHomeServesWhatOnlyReadsAndRefusesChanges(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	e.ok("deploy", e.shop(config("one", "0")))
	e.ok("deploy", e.shop(config("one", "1")))
	e.ok("ledger", "flush", "--nats=")
	next := e.shop(config("one", "2"))
	empty := filepath.Join(e.dir, "empty")
	require.NoError(t, os.Mkdir(empty, 0o700))
	before := e.secret()

	// File modes do not apply to root, so root runs decklog as another user who owns the files.
	user := os.Getuid()
	if user == 0 {
		user = 65534
	}
	setModes := func(owner int, file, folder fs.FileMode) {
		require.NoError(t, filepath.WalkDir(filepath.Dir(e.dir), func(path string, entry fs.DirEntry, err error) error {
			if entry.Type() == fs.ModeSymlink {
				return os.Lchown(path, owner, -1)
			}
			mode := file
			if entry.IsDir() {
				mode = folder
			}
			return errors.Join(err, os.Chown(path, owner, -1), os.Chmod(path, mode))
		}))
	}
	setModes(user, 0o400, 0o500)
	defer setModes(os.Getuid(), 0o600, 0o700)
	run := func(args ...string) *process {
		p := e.prepare(binary, append(args, "--state-namespace", e.state)...)
		if user != os.Getuid() {
			p.cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(user), Gid: uint32(user)}}
		}
		return p.begin()
	}

	assert.Contains(t, run("list").exits(0).stdout, "Ready")
	assert.Contains(t, run("history").exits(0).stdout, "started a deploy")
	assert.Contains(t, run("diff", "shop", "--from", "1", "--full").exits(0).stdout, "ConfigMap")
	assert.Contains(t, run("ledger", "verify", "--strict", "--nats=").exits(0).stdout, "the embedded server")
	run("failed", "--exit-code").exits(0)
	assert.Contains(t, run("list", "--refresh", "--home", empty).exits(0).stdout, "Ready")
	for _, home := range []string{e.home, empty, filepath.Join(empty, "absent")} {
		assert.Contains(t, run("diff", next, "--exit-code", "--home", home).exits(1).stdout, "ConfigMap")
		for _, args := range [][]string{
			{"deploy", next, "--dry-run"}, {"rollback", "shop", "--dry-run"}, {"drift", "--exit-code"},
			{"history", "--all-clusters", "--tail", "1"},
		} {
			run(append(args, "--home", home)...).exits(0)
		}
		for _, args := range [][]string{{"deploy", next}, {"remove", "shop", "--yes"}, {"drift", "--repair", "--yes"}, {"daemon"}, {"ledger", "flush"}} {
			assert.Regexp(t, "cannot write to .*permission denied.*--home", run(append(args, "--home", home)...).exits(2).stderr)
		}
	}
	assert.Equal(t, before, e.secret())
}
