package main

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

const sampleInterval = 5 * time.Millisecond

// usage is what a process cost. Its memory is in bytes, and zero where there is no /proc.
type usage struct {
	wall, cpu time.Duration
	// resident is the peak of all memory, mapped files included.
	resident int64
	// heap is the peak of anonymous memory: Go's heap, with its stacks and its runtime.
	heap int64
	// requests is how many the API server got from it, where they were counted.
	requests int64
}

// plus adds the cost of a process that ran afterwards.
func (u usage) plus(next usage) usage {
	return usage{wall: u.wall + next.wall, cpu: u.cpu + next.cpu, resident: max(u.resident, next.resident), heap: max(u.heap, next.heap)}
}

// run runs a process to its end, and returns what it cost and what it printed.
func run(cmd *exec.Cmd) (u usage, stdout string, err error) {
	var out, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, cmp.Or[io.Writer](cmd.Stderr, &stderr)
	began := time.Now()
	if err := cmd.Start(); err != nil {
		return u, "", err
	}
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	ticker := time.NewTicker(sampleInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			u.sample(cmd.Process.Pid)
		case err := <-ended:
			u.wall, u.cpu = time.Since(began), cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime()
			if err != nil {
				return u, "", fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
			}
			return u, out.String(), nil
		}
	}
}

// sample looks at a live process. The peak that wait reports is of no use: on
// Linux it starts from the parent's.
func (u *usage) sample(pid int) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	field := func(name string) (size int64) {
		_, rest, _ := strings.Cut(string(status), name)
		_, _ = fmt.Sscan(rest, &size)
		return size << 10
	}
	u.resident, u.heap = max(u.resident, field("VmHWM:")), max(u.heap, field("RssAnon:"))
}

// medianUsage takes each figure's median by itself.
func medianUsage(all []usage) usage {
	return usage{
		wall:     medianOf(all, func(u usage) time.Duration { return u.wall }),
		cpu:      medianOf(all, func(u usage) time.Duration { return u.cpu }),
		resident: medianOf(all, func(u usage) int64 { return u.resident }),
		heap:     medianOf(all, func(u usage) int64 { return u.heap }),
		requests: medianOf(all, func(u usage) int64 { return u.requests }),
	}
}

func medianOf[T cmp.Ordered](all []usage, figure func(usage) T) T {
	figures := make([]T, len(all))
	for i, u := range all {
		figures[i] = figure(u)
	}
	return median(figures)
}

// median takes the greater of two middle values.
func median[T cmp.Ordered](all []T) T { return slices.Sorted(slices.Values(all))[len(all)/2] }
