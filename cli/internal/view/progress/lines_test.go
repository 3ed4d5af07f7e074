package progress_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/cli/internal/view/progress"
	"github.com/decklog/decklog/events"
)

func TestAStepComesUpOnlyIfItChangesSomethingWaitsOrFails(t *testing.T) {
	web := events.StepRef{ID: "web", Kind: events.StepApply, Chart: "web", Release: events.Release{Namespace: "shop", Name: "web"}}
	back, images, health := web, events.StepRef{ID: "i", Kind: events.StepImages}, events.StepRef{ID: "h", Kind: events.StepHealth, Component: "web"}
	back.Kind = events.StepRollback
	start := func(ref events.StepRef) events.StepStarted {
		return events.StepStarted{Step: events.Step{StepRef: ref, To: events.Revision{Number: 1}}, Found: events.Found{Deployed: events.Revision{Number: 2}}}
	}
	end := func(ref events.StepRef, outcome events.Outcome) events.StepFinished {
		return events.StepFinished{StepRef: ref, Outcome: outcome, Reason: events.ReasonTimeout}
	}
	changes, waits := events.ChangesRecorded{StepRef: web}, events.StepWaiting{StepRef: web, Message: "a pod"}
	for name, tt := range map[string]struct {
		payloads []events.Payload
		want     string
	}{
		"an unchanged chart":  {[]events.Payload{start(web), events.ObjectsAnnounced{StepRef: web}, end(web, events.Skipped)}, ""},
		"an install, at once": {[]events.Payload{events.StepStarted{Step: events.Step{StepRef: web}}}, "  installing web as shop/web\n"},
		"an upgrade":          {[]events.Payload{start(web), changes, changes, waits, end(web, events.Succeeded)}, "  upgrading web as shop/web\n    waiting for a pod\n"},
		"an unchanged chart that is waited for": {
			[]events.Payload{start(web), waits, waits, end(web, events.Skipped)}, "  checking shop/web\n    waiting for a pod\n    waiting for a pod\n",
		},
		"a refused upgrade":        {[]events.Payload{start(web), end(web, events.Failed)}, "  upgrading web as shop/web\n    web failed (Timeout)\n"},
		"a rollback that is there": {[]events.Payload{start(back), end(back, events.Skipped)}, ""},
		"a rollback":               {[]events.Payload{start(back), changes}, "  returning shop/web to revision 1\n"},
		"images that are there":    {[]events.Payload{start(images), events.ImagePushed{StepRef: images, Found: true}, end(images, events.Skipped)}, ""},
		"a check that passes":      {[]events.Payload{start(health), end(health, events.Succeeded)}, ""},
		"a check that fails": {
			[]events.Payload{start(health), events.StepWaiting{StepRef: health, Message: "a pod"}, end(health, events.Failed)},
			"  running the health checks of component web ()\n    waiting for a pod\n    h failed (Timeout)\n",
		},
		"bookkeeping": {[]events.Payload{events.RecordAdopted{}, events.GenerationsAdopted{}, events.HeadSigned{}, events.OperationFinished{Outcome: events.Succeeded}}, ""},
	} {
		stderr, _ := run(t, false, "", tt.payloads...)
		assert.Equal(t, tt.want, stderr, name)
	}
}

func TestTheHeadingComesFirstAndOnce(t *testing.T) {
	prod := events.Target{Context: "prod", Server: "https://prod.test"}
	var out strings.Builder
	printer := progress.New(&out)
	printer.Defer("warning: unused")
	printer.Heading("shop", events.Deploy, prod)
	printer.Heading("shop", events.Deploy, prod)
	printer.Event(sealed(t, events.OperationStarted{Kind: events.Deploy, Target: prod}))
	printer.Event(sealed(t, events.OperationStarted{Kind: events.Prune, Target: prod}))
	printer.Event(sealed(t, events.OperationFinished{Outcome: events.Failed}))
	printer.Heading("tools", events.Remove, events.Target{})
	printer.Event(sealed(t, events.OperationStarted{Kind: events.Rollback, Target: events.Target{Context: events.OverriddenContext("prod"), Server: "https://other.test"}}))
	assert.Equal(t, `shop: deploy to cluster prod (https://prod.test)
warning: unused
shop: pruning what the package has dropped
tools: removal without a cluster
shop: rollback in cluster https://other.test
`, out.String())
}

func TestADeferredWarningIsNotLostWithoutAHeading(t *testing.T) {
	for want, end := range map[string]func(*progress.Printer){
		"warning: unused\n":          (*progress.Printer).Close,
		"warning: unused\nrefused\n": func(p *progress.Printer) { p.Error("refused") },
	} {
		var out strings.Builder
		printer := progress.New(&out)
		printer.Defer("warning: unused")
		end(printer)
		assert.Equal(t, want, out.String())
	}
}
