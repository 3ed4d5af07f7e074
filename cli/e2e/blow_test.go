package e2e

import (
	"encoding/json"
	"net/http"
	"os/exec"
	"strconv"
	"syscall"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// blow is something that befalls a process at a point.
type blow struct {
	name   string
	fits   func(point) bool
	strike func(passage)
	// words is the pattern of what the process says if it fails because of the blow.
	words string
	// signal is the one that it sends, if any.
	signal syscall.Signal
}

// signals and faults fall at every point that they fit.
var signals = []blow{
	signalBefore("kill -9", syscall.SIGKILL), signalAfter("kill -9 unanswered", syscall.SIGKILL),
	signalBefore("SIGINT", syscall.SIGINT), signalAfter("SIGINT unanswered", syscall.SIGINT),
}

var faults = []blow{
	{name: "lost reply", words: "EOF|already exists", fits: point.isChange, strike: func(p passage) {
		p.apply()
		panic(http.ErrAbortHandler)
	}},
	{name: "expired watch", words: "refused", fits: func(p point) bool { return p.is("WATCH ") }, strike: func(p passage) {
		p.Header().Set("Content-Type", "application/json")
		expired, _ := json.Marshal(status(http.StatusGone, metav1.StatusReasonExpired))
		_, _ = p.Write([]byte(`{"type":"ERROR","object":` + string(expired) + "}\n"))
	}},
	{name: "full disk", words: "file too large", fits: func(p point) bool { return p.is("before ") }, strike: fillDisk},
}

// fillDisk has the kernel refuse the process's every write to a file, which needs no privileges.
func fillDisk(p passage) {
	assert.NoError(p.process.e, exec.Command("prlimit", "--fsize=0", "--pid", strconv.Itoa(p.process.cmd.Process.Pid)).Run())
}

// refusals take turns, so that each request meets one of them.
var refusals = []blow{
	refusal(http.StatusTooManyRequests, metav1.StatusReasonTooManyRequests),
	refusal(http.StatusInternalServerError, metav1.StatusReasonInternalError),
	refusal(http.StatusUnauthorized, metav1.StatusReasonUnauthorized),
	refusal(http.StatusConflict, metav1.StatusReasonConflict),
}

func crashPoint(p point) bool { return p.isChange() || p.isAppend() }

// signalBefore lets a request through only if the process survives.
func signalBefore(name string, signal syscall.Signal) blow {
	return blow{name: name, signal: signal, fits: crashPoint, strike: func(p passage) {
		if p.survives(signal) {
			p.pass()
		}
	}}
}

func signalAfter(name string, signal syscall.Signal) blow {
	return blow{name: name, signal: signal, fits: point.isChange, strike: func(p passage) {
		if answer := p.apply(); p.survives(signal) {
			answer()
		}
	}}
}

func (p passage) survives(signal syscall.Signal) bool {
	_ = p.process.cmd.Process.Signal(signal) // a request may outlive its process
	if signal == syscall.SIGKILL {
		p.process.wait()
	}
	return signal != syscall.SIGKILL
}

func refusal(code int, reason metav1.StatusReason) blow {
	fits := func(p point) bool { return p.isChange() || !p.isAppend() && code != http.StatusConflict }
	// Discovery puts words of its own in place of the server's.
	return blow{name: strconv.Itoa(code), words: "refused|the server has|an error on the server", fits: fits, strike: func(p passage) {
		p.Header().Set("Content-Type", "application/json")
		p.WriteHeader(code)
		_ = json.NewEncoder(p).Encode(status(code, reason))
	}}
}

func status(code int, reason metav1.StatusReason) metav1.Status {
	return metav1.Status{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"},
		Status:   metav1.StatusFailure, Code: int32(code), Reason: reason, Message: "refused by the test",
	}
}
