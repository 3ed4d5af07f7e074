package advice_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/cli/internal/advice"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

var commands = advice.Commands{
	Decklog:        func(name string) string { return "decklog " + name + " shop --context east" },
	Kubectl:        func(arguments string) string { return "kubectl " + arguments + " --context east" },
	RecordedRemove: "decklog remove shop",
}

// failed returns a package whose second deploy has failed, and has left its first chart other than generation 1 had it.
func failed() *projector.Package {
	p := &projector.Package{Record: events.Record{
		Phase: events.PhaseFailed, Reason: events.ReasonChartFailed, Generation: 2, Progress: &events.Progress{Kind: events.Deploy},
	}}
	state := &projector.State{Releases: map[string]projector.ReleaseState{"ns/db": {Content: "old"}, "ns/web": {Content: "web"}}}
	for _, name := range []string{"db", "web"} {
		chart := events.Chart{Release: events.Release{Namespace: "ns", Name: name}, Revision: events.Revision{Number: 2, UID: name}, HelmStatus: "deployed"}
		p.Components = append(p.Components, events.Component{Name: name, Charts: []events.Chart{chart}})
	}
	p.Good = []projector.Generation{{Number: 1, State: state}}
	return p
}

func TestFor(t *testing.T) {
	const (
		again    = "once the cause is gone, run the same deploy again"
		rollBack = "or return to the last good generation: decklog rollback shop --context east"
	)
	job := []events.Object{{Group: "batch", Kind: "Job", Namespace: "ns", Name: "migrate"}}
	removing := func(p *projector.Package, only ...string) {
		p.Phase, p.Reason, p.Progress = events.PhaseRemovalFailed, events.ReasonCancelled, &events.Progress{Kind: events.Remove, Only: only}
	}
	type situation = *advice.Situation
	for name, tt := range map[string]struct {
		change func(situation)
		want   []string
	}{
		"a failed upgrade": {func(situation) {}, []string{again, rollBack}},
		"Ready":            {func(s situation) { s.Package.Phase = events.PhaseReady }, nil},
		"a kill":           {func(s situation) { s.Package.Reason = events.ReasonInterrupted }, []string{"to go on, run the same deploy again", rollBack}},
		"all reverted": {func(s situation) { s.Package.Components[0].Charts[0].Repeats = "old" },
			[]string{again, "or settle for generation 1, which every release is back at: decklog rollback shop --context east --to 1"}},
		"a first deploy": {func(s situation) { s.Package.Generation, s.Package.Good = 1, nil },
			[]string{again, "or, as a first deploy has nothing to roll back to, remove the package and its data: decklog remove shop --context east"}},
		"a first deploy over Helm's release": {func(s situation) {
			s.Package.Generation, s.Package.Good = 1, nil
			s.Package.Components[0].Charts[0].TakenOver = true
		}, []string{again, "there is no good generation to roll back to"}},
		"a first deploy that was undone": {func(s situation) { s.Package.Components, s.Package.Good = nil, nil }, []string{again}},
		"a running hook": {func(s situation) { s.Running = job }, []string{
			"let the hook finish, as a new deploy would; to watch it: kubectl logs -f job.batch/migrate -n ns --context east",
			"or stop the hook, if that is safe halfway: kubectl delete job.batch/migrate -n ns --context east", again, rollBack,
		}},
		"a failed hook": {func(s situation) { s.Failed = job },
			[]string{"see why the hook failed: kubectl logs job.batch/migrate -n ns --context east", again, rollBack}},
		"a rollback": {func(s situation) {
			s.Package.Progress = &events.Progress{Kind: events.Rollback, Restores: 1, Only: []string{"db"}}
		}, []string{"once the cause is gone, roll back again: decklog rollback shop --context east --to 1 --components db", "or deploy the version that you want"}},
		"a removal": {func(s situation) { removing(s.Package, "mail", "web", "db") }, []string{"to go on, remove the rest: decklog remove shop --context east"}},
		"a partial removal": {func(s situation) { removing(s.Package, "mail", "web") },
			[]string{"to go on, remove the rest: decklog remove shop --context east --components web"}},
		"a removal of unknown extent": {func(s situation) { removing(s.Package) }, []string{"to go on, run the same removal again"}},
		"a removal with manual steps": {func(s situation) {
			removing(s.Package)
			s.Package.Manual = []string{"or go on without it: decklog remove shop --skip web/before/1"}
		}, []string{"or go on without it: decklog remove shop --context east --skip web/before/1"}},
		"a stale record": {func(s situation) { s.Stale = true }, []string{"read what the cluster has now: decklog status shop --context east --refresh"}},
		"a live owner": {func(s situation) { s.Package.Operation, s.Owner = &projector.Operation{}, advice.Alive },
			[]string{"wait for the operation, or stop it: decklog cancel shop --context east"}},
		"a dead owner": {func(s situation) { s.Package.Operation, s.Owner = &projector.Operation{}, advice.Gone },
			[]string{"end the operation, whose process is gone: decklog recover shop --context east"}},
		"another machine": {func(s situation) { s.Package.Phase = events.PhaseDeploying }, []string{
			"wait for the operation, or stop it: decklog cancel shop --context east", "if its process has died, end it: decklog recover shop --context east",
		}},
	} {
		s := advice.Situation{Package: failed()}
		tt.change(&s)
		assert.Equal(t, tt.want, advice.For(s, commands), name)
	}
}

func TestAfterCommandEndsWithStatus(t *testing.T) {
	op := &projector.Operation{Kind: events.Deploy, End: &events.OperationFinished{Reason: events.ReasonCancelled}}
	assert.Equal(t, `to go on, run the same command again
or return to the last good generation: decklog rollback shop --context east
see where each component stands: decklog status shop --context east`, strings.Join(advice.AfterCommand(failed(), op, commands.Decklog), "\n"))
}
