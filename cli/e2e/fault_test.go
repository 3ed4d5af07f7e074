package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// fault is a failure that a test injects into a process at a point.
type fault struct {
	name      string
	appliesTo func(point) bool
	inject    func(pausedCall)
	// errorPattern must match the process's output if the fault makes it fail.
	errorPattern string
	// signal is the signal that the fault sends, or zero.
	signal syscall.Signal
	// harmless is set if the fault must not change the outcome, when it strikes a request to the API server.
	harmless bool
}

// Each of signals, lateWrite and ioFaults is tried at every point that it applies to.
var signals = []fault{
	signalBefore("kill -9", syscall.SIGKILL), signalAfter("kill -9 unanswered", syscall.SIGKILL),
	signalBefore("SIGINT", syscall.SIGINT), signalAfter("SIGINT unanswered", syscall.SIGINT),
}

// lateWrite kills the process, and keeps its request for [env.land]. It is for the writes of Helm's and decklog's own
// state: nothing can keep the server from taking a late write of a chart's object.
var lateWrite = fault{name: "late write", signal: syscall.SIGKILL, inject: pausedCall.killAndDelay, appliesTo: func(p point) bool {
	return p.isChange() && stateWrite.MatchString(p.what)
}}

var stateWrite = regexp.MustCompile(`^POST .*/secrets$|/secrets/(sh\.helm\.release|zarf-package)|/leases`)

var (
	proxyNotFound = fault{name: "proxy 404", errorPattern: "such as a proxy, answered 404", appliesTo: point.isAPI, inject: func(p pausedCall) {
		http.NotFound(p, p.request)
	}}
	gatewayTimeout = fault{name: "504 after the write", harmless: true, errorPattern: "504|Gateway Timeout", appliesTo: point.isChange, inject: func(p pausedCall) {
		p.apply()
		http.Error(p, http.StatusText(http.StatusGatewayTimeout), http.StatusGatewayTimeout)
	}}
)

var ioFaults = []fault{
	proxyNotFound, gatewayTimeout,
	{name: "lost reply", harmless: true, errorPattern: "EOF|connection reset", appliesTo: point.isChange, inject: func(p pausedCall) {
		p.apply()
		panic(http.ErrAbortHandler)
	}},
	{name: "expired watch", errorPattern: "refused", appliesTo: func(p point) bool { return p.is("WATCH ") }, inject: func(p pausedCall) {
		p.Header().Set("Content-Type", "application/json")
		expired, _ := json.Marshal(status(http.StatusGone, metav1.StatusReasonExpired))
		_, _ = p.Write([]byte(`{"type":"ERROR","object":` + string(expired) + "}\n"))
	}},
	{name: "full disk", errorPattern: "file too large", appliesTo: func(p point) bool { return p.is("before ") }, inject: fillDisk},
}

// fillDisk simulates a full disk by setting the process's file size limit to zero, which needs no privileges.
func fillDisk(p pausedCall) {
	assert.NoError(p.process.e, exec.Command("prlimit", "--fsize=0", "--pid", strconv.Itoa(p.process.cmd.Process.Pid)).Run())
}

// refusals are error replies of the API server. Each request is tried with one of them, chosen by the seed.
var refusals = []fault{
	refusal(http.StatusTooManyRequests, metav1.StatusReasonTooManyRequests),
	refusal(http.StatusInternalServerError, metav1.StatusReasonInternalError),
	refusal(http.StatusUnauthorized, metav1.StatusReasonUnauthorized),
	refusal(http.StatusConflict, metav1.StatusReasonConflict),
}

func isCrashPoint(p point) bool { return p.isChange() || p.isAppend() }

// signalBefore signals the process before a request is forwarded. After SIGKILL the request is dropped.
func signalBefore(name string, signal syscall.Signal) fault {
	return fault{name: name, signal: signal, appliesTo: isCrashPoint, inject: func(p pausedCall) {
		p.sendSignal(signal)
		if signal != syscall.SIGKILL {
			p.pass()
		}
	}}
}

// signalAfter has the server apply a request, and signals the process before it gets the reply.
func signalAfter(name string, signal syscall.Signal) fault {
	return fault{name: name, signal: signal, appliesTo: point.isChange, inject: func(p pausedCall) {
		answer := p.apply()
		p.sendSignal(signal)
		if signal != syscall.SIGKILL {
			answer()
		}
	}}
}

// sendSignal signals the process, and after SIGKILL waits until it has ended.
func (p pausedCall) sendSignal(signal syscall.Signal) {
	_ = p.process.cmd.Process.Signal(signal) // a request may outlive its process
	switch signal {
	case syscall.SIGKILL:
		p.process.wait()
	case syscall.SIGSTOP:
		p.process.e.await("all threads to stop", p.process.stopped)
	}
}

// stopped reports whether a SIGSTOP has reached every thread. Until then the process runs on.
func (p *process) stopped() bool {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", p.cmd.Process.Pid))
	return !slices.ContainsFunc(threads, func(path string) bool {
		status, err := os.ReadFile(path)
		return err == nil && !strings.Contains(string(status), "State:\tT")
	})
}

func refusal(code int, reason metav1.StatusReason) fault {
	appliesTo := func(p point) bool { return p.isChange() || !p.isAppend() && code != http.StatusConflict }
	// The discovery client replaces the server's message with its own.
	return fault{name: strconv.Itoa(code), errorPattern: "refused|the server (has|answered)|an error on the server", appliesTo: appliesTo, inject: func(p pausedCall) {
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
