package podlog

import (
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// limits keep a container that floods its log from flooding the user's. Sizes are in bytes.
type limits struct {
	// allowance is how much is shown as it comes. After that, lines wait in a backlog, from which the oldest are dropped.
	allowance, backlog int
	// interval is how long a backlog waits to be shown. If it is zero, the backlog waits for the end.
	interval time.Duration
}

var (
	hookLimits    = limits{allowance: 1 << 20, backlog: 16 << 10, interval: 5 * time.Second}
	heldLimits    = limits{backlog: 1 << 20}
	troubleLimits = limits{allowance: 64 << 10, backlog: 2 << 10, interval: 5 * time.Second}
)

// feed passes on the lines of one container of a workload, from any of its pods, within some limits.
type feed struct {
	workload  types.UID
	container string
	limits
	show func(label, line string)

	mu sync.Mutex
	// total is the size of all lines so far, and size that of the waiting ones.
	total, size int
	waiting     []entry
	dropped     int
	timer       *time.Timer
	withheld    bool
}

type entry struct{ label, line string }

// size counts the label too, so that empty lines are not free.
func (e entry) size() int { return len(e.label) + len(e.line) }

func (f *feed) add(label, line string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	e := entry{label, line}
	if f.total += e.size(); f.total <= f.allowance {
		f.show(label, line)
		return
	}
	f.waiting = append(f.waiting, e)
	f.size += e.size()
	for f.size > f.backlog && len(f.waiting) > 1 {
		f.size -= f.waiting[0].size()
		f.waiting = f.waiting[1:]
		f.dropped++
	}
	if f.timer == nil && f.interval > 0 {
		f.timer = time.AfterFunc(f.interval, f.flush)
	}
}

// withhold says why a log is not shown, the first time that it is called.
func (f *feed) withhold(label, why string) {
	f.mu.Lock()
	said := f.withheld
	f.withheld = true
	f.mu.Unlock()
	if !said {
		f.add(label, "(the log is withheld: "+why+")")
	}
}

// flush shows the backlog.
func (f *feed) flush() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.timer != nil {
		f.timer.Stop()
		f.timer = nil
	}
	if f.dropped > 0 {
		f.show(f.waiting[0].label, fmt.Sprintf("(too much output; lines left out: %d)", f.dropped))
	}
	for _, e := range f.waiting {
		f.show(e.label, e.line)
	}
	f.waiting, f.size, f.dropped = nil, 0, 0
}
