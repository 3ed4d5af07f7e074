package projector_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

func revision(number int) events.Revision {
	return events.Revision{Number: number, UID: fmt.Sprint("uid", number)}
}

// upgrade is a deploy that writes the revision with its generation's number, and gives that a final status.
func upgrade(generation int, status string, noWait bool, images ...string) []events.Payload {
	step := apply
	step.NoWait = noWait
	var found events.Found
	if generation > 1 {
		found = events.Found{Latest: revision(generation - 1), Deployed: revision(generation - 1)}
	}
	payloads := []events.Payload{
		events.OperationStarted{Kind: events.Deploy, Generation: generation, Steps: []events.Step{step}, Deploys: []string{"front"}, Message: fmt.Sprint("note ", generation)},
		events.StepStarted{Step: step, Try: 1, Found: found},
		events.ReleaseStatusChanged{StepRef: step.StepRef, Revision: revision(generation), Status: "pending-upgrade", Images: images},
		events.ReleaseStatusChanged{StepRef: step.StepRef, Revision: revision(generation), Status: status},
	}
	if status == "deployed" {
		return append(payloads, applied, succeeded)
	}
	return append(payloads, events.StepFinished{StepRef: step.StepRef, Outcome: events.Failed}, events.OperationFinished{Outcome: events.Failed})
}

func TestImagesBelongToTheirRevisions(t *testing.T) {
	s := newStore(t)
	s.append(shop, "one", upgrade(1, "deployed", false)...)
	s.append(shop, "two", upgrade(2, "deployed", false, []string{}...)...)
	s.append(shop, "three", upgrade(3, "deployed", false, "web:3")...)
	p := s.append(shop, "four", upgrade(4, "failed", false, "web:4")...)

	_, chart := p.Chart(web)
	assert.Equal(t, []events.RevisionImages{{Revision: revision(3), Images: []string{"web:3"}}, {Revision: revision(4), Images: []string{"web:4"}}}, chart.Images)
	assert.Nil(t, chart.ImagesOf(events.Revision{Number: 4, UID: "of another installation"}))
	for i, want := range [][]string{nil, {}, {"web:3"}} {
		assert.Equal(t, want, p.Good[i].State.Releases[web.String()].Images, "unknown images are not the same as none")
		assert.Equal(t, fmt.Sprint("note ", i+1), p.Good[i].Message)
	}
}

func TestFallbackIsKnownOnlyWhereTheRecordDecides(t *testing.T) {
	for name, tt := range map[string]struct {
		// deploys are "ok", "failed", "unwaited", or "bare" for one without images on record.
		deploys string
		drift   bool
		want    int
	}{
		"the one before":           {deploys: "ok ok ok", want: 2},
		"the last after a failure": {deploys: "ok ok failed", want: 2},
		"the only one":             {deploys: "ok"},
		"none":                     {deploys: "failed"},
		"not seen healthy":         {deploys: "ok unwaited failed"},
		"perhaps a repeat":         {deploys: "bare ok"},
		"changed by another tool":  {deploys: "ok ok", drift: true},
	} {
		s := newStore(t)
		var p *projector.Package
		for i, how := range strings.Fields(tt.deploys) {
			status, images := "deployed", []string{"web"}
			switch how {
			case "failed":
				status = how
			case "bare":
				images = nil
			}
			p = s.append(shop, fmt.Sprint("op", i), upgrade(i+1, status, how == "unwaited", images...)...)
		}
		if tt.drift {
			p = s.append(shop, "", events.DriftFound{Drift: events.Drift{Release: web, Kind: events.DriftUninstalled}})
		}
		g, known := p.Fallback()
		if assert.Equal(t, tt.want > 0, known, name) && known {
			assert.Equal(t, tt.want, g.Number, name)
		}
	}
}

func TestProgressIsPresumedFromHelmsRecords(t *testing.T) {
	deployed, pending := projector.Written{Revisions: 1, Deployed: true}, projector.Written{Revisions: 1}
	for name, tt := range map[string]struct {
		inOrder bool
		written map[string]projector.Written
		want    string
	}{
		"nothing written":    {true, nil, "Interrupted NotReached NotReached"},
		"at the second":      {true, map[string]projector.Written{"a": deployed, "b": pending}, "Upgraded Interrupted NotReached"},
		"past unchanged":     {true, map[string]projector.Written{"c": pending}, "Unchanged Unchanged Interrupted"},
		"between two":        {true, map[string]projector.Written{"b": deployed}, "Unchanged Upgraded NotReached"},
		"charts in parallel": {false, map[string]projector.Written{"c": deployed}, "Interrupted NotReached Upgraded"},
	} {
		p := &projector.Package{Record: events.Record{Progress: &events.Progress{Kind: events.Deploy}}}
		for _, chart := range []string{"a", "b", "c"} {
			p.Progress.Charts = append(p.Progress.Charts, events.ChartProgress{Release: events.Release{Name: chart}, Found: 1, Result: events.ChartPending})
		}
		p.Progress.Charts[0].Result = events.ChartInProgress

		p.PresumeProgress(tt.inOrder, func(release events.Release) projector.Written { return tt.written[release.Name] })
		var results []string
		for _, chart := range projector.Stopped(p.Progress).Charts {
			results = append(results, string(chart.Result))
		}
		assert.Equal(t, tt.want, strings.Join(results, " "), name)
	}
}

func TestAComponentWithoutChartsHasAProgressOfItsOwn(t *testing.T) {
	action := func(component string) events.Step {
		return events.Step{StepRef: events.StepRef{ID: component, Kind: events.StepAction, Component: component}}
	}
	p := newStore(t).append(shop, "op",
		events.OperationStarted{Kind: events.Deploy, Generation: 1, Steps: []events.Step{action("setup"), action("front"), apply, action("notify")}},
		events.StepStarted{Step: action("setup"), Try: 1}, events.StepFinished{StepRef: action("setup").StepRef, Outcome: events.Succeeded},
		events.StepStarted{Step: action("front"), Try: 1}, events.StepFinished{StepRef: action("front").StepRef, Outcome: events.Failed},
		events.OperationFinished{Outcome: events.Failed})
	assert.Equal(t, []events.ChartProgress{
		{Component: "setup", Result: events.ChartCompleted},
		{Component: "front", Release: web, Result: events.ChartNotReached},
		{Component: "notify", Result: events.ChartNotReached},
	}, p.Progress.Charts)
}

func TestAReleaseWhoseUninstallWasSkippedIsNotRemoved(t *testing.T) {
	for outcome, want := range map[events.Outcome]events.ChartResult{events.Succeeded: events.ChartRemoved, events.Skipped: events.ChartUnchanged} {
		step := events.Step{StepRef: events.StepRef{Kind: events.StepUninstall, Component: "front", Release: web}}
		op := projector.Operation{Steps: []*projector.StepState{{Step: step, Last: projector.Result{Outcome: outcome}}}}
		assert.Equal(t, want, op.ChartProgress()[0].Result)
	}
}
