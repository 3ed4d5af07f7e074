package push

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/decklog/decklog/daemon/internal/parallel"
	"github.com/decklog/decklog/daemon/internal/retry"
)

const progressInterval = 250 * time.Millisecond

// meter counts the bytes that have been sent.
type meter struct {
	total int64
	done  atomic.Int64
}

// report calls progress at intervals, and no more once stop has returned. Stop fails if progress has panicked.
func (m *meter) report(ctx context.Context, progress func(string)) (stop func() error) {
	ctx, cancel := context.WithCancel(ctx)
	began := time.Now()
	reporting := parallel.NewGroup(1)
	reporting.Go(func() error {
		for retry.Pause(ctx, progressInterval) == nil {
			progress(describeProgress(m.done.Load(), m.total, time.Since(began)))
		}
		return nil
	})
	return func() error {
		cancel()
		return reporting.Wait()
	}
}

func describeProgress(done, total int64, elapsed time.Duration) string {
	text := fmt.Sprintf("the upload: %s of %s", formatSize(done), formatSize(total))
	if done <= 0 || done < total/100 && elapsed < 5*time.Second { // too early to tell
		return text
	}
	rate := float64(done) / elapsed.Seconds()
	left := time.Duration(float64(total-done) / rate * float64(time.Second))
	return fmt.Sprintf("%s, %s/s, %s left", text, formatSize(int64(rate)), left.Round(time.Second))
}

func formatSize(bytes int64) string { return humanize.Bytes(uint64(max(bytes, 0))) }
