// Package homelock lets one daemon at a time serve a home, and lets a long-running one take over from an automatic one.
package homelock

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/decklog/decklog/ledger/filelock"
)

// A daemon holds servingLock while it serves. A long-running one also holds
// serviceLock from its start, which tells an automatic one to exit.
const (
	servingLock = "daemon.lock"
	serviceLock = "service.lock"
	// pollInterval is also how long a claim waits. That is longer than [filelock.Held] keeps a lock.
	pollInterval = 100 * time.Millisecond
)

var (
	// ErrServed is wrapped by the error of a claim that finds the home taken.
	ErrServed = errors.New("another daemon already serves this home")
	// ErrTakenOver tells an automatic daemon to give up the home.
	ErrTakenOver = errors.New("a long-running daemon takes over")
)

func lockPath(home, name string) string { return filepath.Join(home, "run", name) }

// Served reports whether a daemon serves the home in a folder.
func Served(home string) bool { return filelock.Held(lockPath(home, servingLock)) }

// Claim takes a home for an automatic daemon, unless any daemon serves it.
func Claim(ctx context.Context, home string) (release func(), err error) {
	serving, err := acquireIfFree(ctx, home, servingLock)
	if err != nil {
		return nil, err
	}
	return serving.Release, nil
}

// TakeOver takes a home for a long-running daemon, unless another such has it. It waits for an automatic one to leave.
func TakeOver(ctx context.Context, home string, log *slog.Logger) (release func(), err error) {
	service, err := acquireIfFree(ctx, home, serviceLock)
	if err != nil {
		return nil, err
	}
	if Served(home) {
		log.Info("taking over from a daemon that runs until idle")
	}
	serving, err := filelock.Acquire(ctx, lockPath(home, servingLock), filelock.Exclusive)
	if err != nil {
		service.Release()
		return nil, err
	}
	return func() {
		serving.Release()
		service.Release()
	}, nil
}

func acquireIfFree(ctx context.Context, home, name string) (*filelock.Lock, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, pollInterval, fmt.Errorf("%w (%s)", ErrServed, home))
	defer cancel()
	return filelock.Acquire(ctx, lockPath(home, name), filelock.Exclusive)
}

// AwaitTakeover returns [ErrTakenOver] once a long-running daemon has started, or the error of ctx. It polls,
// since the kernel can wait for a lock to be freed but not for it to be taken.
func AwaitTakeover(ctx context.Context, home string) error {
	err := wait.PollUntilContextCancel(ctx, pollInterval, true, func(context.Context) (bool, error) {
		return filelock.Held(lockPath(home, serviceLock)), nil
	})
	if err != nil {
		return err
	}
	return ErrTakenOver
}
