package ledger

import (
	"fmt"
	"reflect"
	"runtime"
	"runtime/debug"
	"strings"

	bolt "go.etcd.io/bbolt"
)

// explainPanic turns a recovered panic into an error, and must be called while
// its stack is still there. Only a fault in the mapped file or a panic of
// bbolt's means damage: a bug in a caller's function must not send the user to
// their backups.
func (l *Ledger) explainPanic(cause any) error {
	if _, fault := cause.(interface{ Addr() uintptr }); fault || boltPanicked() {
		return l.damaged("%v", cause)
	}
	return bug(cause)
}

func bug(cause any) error {
	return fmt.Errorf("a bug in decklog: panic: %v\n%s", cause, debug.Stack())
}

// boltPanicked reports whether, going outwards from the panic, the stack
// reaches bbolt before it reaches this package.
func boltPanicked() bool {
	var stack [64]uintptr
	frames := runtime.CallersFrames(stack[:runtime.Callers(0, stack[:])])
	for panicking, more := false, true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		switch {
		case !panicking:
			panicking = frame.Function == "runtime.gopanic"
		case strings.HasPrefix(frame.Function, reflect.TypeFor[bolt.DB]().PkgPath()):
			return true
		case strings.HasPrefix(frame.Function, reflect.TypeFor[Ledger]().PkgPath()+"."):
			return false
		}
	}
	return false
}
