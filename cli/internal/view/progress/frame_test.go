package progress

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/events"
)

// busyTable has one chart done, one in trouble and the rest queued.
func busyTable(charts int, name string) (*stepTable, time.Time) {
	var steps []events.Step
	for i := range charts {
		steps = append(steps, events.Step{StepRef: events.StepRef{ID: fmt.Sprint(i), Kind: events.StepApply, Component: fmt.Sprint("part", i), Chart: name}})
	}
	start := time.Now()
	b := newStepTable(events.Event{Key: events.Key{Package: "shop"}, Time: start}, events.OperationStarted{Kind: events.Deploy, Steps: steps})
	b.apply(events.StepStarted{Step: steps[0]}, start)
	b.apply(events.StepFinished{StepRef: steps[0].StepRef, Outcome: events.Skipped, Reason: events.ReasonUnchanged}, start.Add(time.Second))
	b.apply(events.StepStarted{Step: steps[1]}, start.Add(time.Second))
	b.apply(events.TroubleFound{StepRef: steps[1].StepRef, Trouble: events.Trouble{Workload: events.Object{Namespace: "ns"}, Pod: name, Reason: "ErrImagePull"}}, start)
	return b, start.Add(90 * time.Second)
}

func painted(lines []line) (text string) {
	for _, l := range lines {
		text += strings.TrimRight(l.paint(false), " ") + "\n"
	}
	return text
}

func TestALowWindowShowsWhatRunsAndCountsTheRest(t *testing.T) {
	b, now := busyTable(4, "web")
	assert.Equal(t, `  part1  web  installing    1m29s
    ErrImagePull: pod ns/web
  part2  web  queued
  part3  web  queued
  1 of 4 steps done after 1m30s
`, painted(b.frame(79, 5, now)))
	assert.Equal(t, `  part1  web  installing    1m29s
    ErrImagePull: pod ns/web
  1 of 4 steps done after 1m30s
`, painted(b.frame(79, 4, now)))
}

func TestARowSaysUpgradingOnlyOnceSomethingChanges(t *testing.T) {
	step := events.Step{StepRef: events.StepRef{ID: "a", Kind: events.StepApply, Component: "web", Chart: "web"}}
	now := time.Now()
	b := newStepTable(events.Event{Time: now}, events.OperationStarted{Steps: []events.Step{step}})
	b.apply(events.StepStarted{Step: step, Found: events.Found{Deployed: events.Revision{Number: 1}}}, now)
	assert.Equal(t, "  web  web  checking       0.0s\n", painted(b.finalFrame(79, now)))
	b.apply(events.ChangesRecorded{StepRef: step.StepRef}, now)
	assert.Equal(t, "  web  web  upgrading      0.0s\n", painted(b.finalFrame(79, now)))
	assert.Contains(t, b.headings(), "  upgrading web as ")
	assert.Empty(t, b.headings(), "a step is named once above its output")
}

func TestAFrameFitsAnyWindowAndHoldsNoEscape(t *testing.T) {
	b, now := busyTable(30, "店舗\x1b[2J\r\n\u009b31m"+strings.Repeat("店", 40))
	for width := 1; width < 140; width++ {
		for _, height := range []int{1, 2, 24, 50} {
			lines := b.frame(width, height, now)
			assert.LessOrEqual(t, len(lines), height)
			for _, l := range lines {
				assert.LessOrEqual(t, l.width(), width)
				assert.False(t, strings.ContainsAny(l.paint(false), "\x1b\r\n\u009b"))
			}
		}
	}
}
