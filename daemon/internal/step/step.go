// Package step carries out the steps of operations. Each kind of step has one
// file here, and one case in [Env.New].
package step

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/action"
	"github.com/decklog/decklog/daemon/internal/airgap/zarfcluster"
	"github.com/decklog/decklog/daemon/internal/clusterstate"
	"github.com/decklog/decklog/daemon/internal/engine"
	"github.com/decklog/decklog/daemon/internal/helm"
	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/daemon/internal/kube/health"
	"github.com/decklog/decklog/daemon/internal/kube/podlog"
	"github.com/decklog/decklog/daemon/internal/redact"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// Step is one planned step. Check and Preview are asked before its operation
// starts, and change nothing. The engine calls the other methods.
type Step interface {
	// Check returns what would keep the step from running.
	Check(ctx context.Context, plan Plan) error
	// Preview says what the step would do, or how it would fail.
	Preview(ctx context.Context, plan Plan) (Preview, error)
	engine.Step
}

// Plan is an operation that has not started.
type Plan struct {
	Kind   events.OperationKind
	Policy events.Policy
	Steps  []events.Step

	// The rest is for previews. Package is as it stands, and Dropped lists the releases that a deploy would mark so.
	Package *projector.Package
	Dropped []events.Release
	Options PreviewOptions
	// Forecast, if set, has previewed the operation that comes before this one.
	Forecast *helm.Forecast

	// before holds what comes before each step, by its ID.
	before map[string]precursors
	// ahead holds the releases that have been read for the checks.
	ahead helm.Histories
}

// precursors are the steps that come before another, less those that only clean up.
type precursors struct {
	exist   bool
	actions []events.Action
}

// indexed returns the plan with the precursors of its steps.
func (p Plan) indexed() Plan {
	p.before = make(map[string]precursors, len(p.Steps))
	var sofar precursors
	for _, planned := range p.Steps {
		if _, known := p.before[planned.ID]; !known {
			p.before[planned.ID] = sofar
		}
		if planned.Cleanup {
			continue
		}
		sofar.exist = true
		if planned.Action != nil {
			sofar.actions = append(sofar.actions, *planned.Action)
		}
	}
	return p
}

// Env is what the steps of one package work with. Under a local key it has no
// clients, and only actions and files are planned.
type Env struct {
	Key      events.Key
	Home     *home.Home
	Cluster  *cluster.Cluster
	Clients  *cluster.Clients
	Watches  *health.Watches
	Helm     *helm.Client
	State    *clusterstate.Store
	Redactor *redact.Redactor
	// AwaitLease returns nil once the package may be changed. The clients ask it themselves before each write.
	AwaitLease func(context.Context) error
	// Notice shows a text as it is. Warn masks it, and shows it once.
	Notice, Warn func(string)
	// Output shows some lines of a command's or a container's, each after a margin.
	Output func(margin string, lines []string)
	// Trace is the [cluster.Access.Trace] of a cluster that a step finds itself.
	Trace func(string)
	// ShowLogs allows containers' logs in the output. They may hold anything.
	ShowLogs bool

	// Sensitive is set if the package has had sensitive variables, whether or not its definition still says so.
	Sensitive bool
	// Deploy is zero for any other operation.
	Deploy Deploy
	// Exec belongs to the operation under way.
	Exec *ExecContext

	// charts holds the deploy's charts by their releases, once one has been asked for.
	indexing sync.Once
	charts   map[events.Release]spec.Chart

	learning sync.Mutex
	// learnedFor is the operation for which the redactor has been told the releases' secrets.
	learnedFor string
	// zarf is what [Env.Zarf] has found.
	zarf atomic.Pointer[zarfcluster.Cluster]
	// logs keeps a retry or a revert from showing the lines that an earlier try has shown.
	logs podlog.Memory
}

// Deploy is what the steps of a deploy have beyond the package's record.
type Deploy struct {
	// Source is the deploy's own copy of its package. Its scope is written to as commands run.
	Source *spec.Package
	// AirGap, Notes and Approve are as in [helm.Source].
	AirGap  helm.AirGap
	Notes   func(events.Release, string)
	Approve func(events.Release, []*unstructured.Unstructured) error
	// PushedBefore lists the commits that the package's earlier deploys have put on the git server. It may take long.
	PushedBefore func() ([]events.Branch, error)
	Resume       Resume
}

// New returns what checks or carries out one try of a step.
func (e *Env) New(planned events.Step) Step {
	common := base{e, planned}
	switch planned.Kind {
	case events.StepApply:
		return &apply{onRelease: onRelease{base: common}}
	case events.StepRollback:
		return &rollback{onRelease{base: common}}
	case events.StepUninstall:
		return &uninstall{onRelease{base: common}}
	case events.StepPurge:
		return &purge{onRelease{base: common}}
	case events.StepDeleteData:
		return &deleteData{onRelease{base: common}}
	case events.StepSettle:
		return &endStuck{onRelease{base: common}}
	case events.StepRepair:
		return &repair{onRelease{base: common}}
	case events.StepAction:
		return &runAction{local: local{base: common}}
	case events.StepFiles:
		return &files{local{base: common}}
	case events.StepHealth:
		return &healthCheck{local{base: common}}
	case events.StepImages:
		return &pushImages{pushing{local{base: common}}}
	case events.StepRepository:
		return &pushRepository{pushing{local{base: common}}}
	case events.StepRestore:
		return &restore{pushing{local{base: common}}}
	case events.StepInject:
		return &inject{local{base: common}}
	}
	return &unknown{local{base: common}}
}

// base is what every kind embeds. By default a step has nothing to check, and changes no release.
type base struct {
	*Env
	step events.Step
}

func (base) Check(context.Context, Plan) error              { return nil }
func (base) Preview(context.Context, Plan) (Preview, error) { return Preview{}, nil }

// component returns the step's part of the source.
func (b base) component() spec.Component {
	return b.Deploy.Source.Components[slices.IndexFunc(b.Deploy.Source.Components, func(c spec.Component) bool { return c.Name == b.step.Component })]
}

// margin is what stands before each line of output: the labels of its source, after the component's name if others run beside it.
func (b base) margin(policy events.Policy, labels ...string) string {
	if policy.Parallel > 1 {
		labels = slices.Concat([]string{b.step.Component}, labels)
	}
	return "    " + strings.Join(append(labels, "| "), " ")
}

// outcome reports a try that failed for a reason, or succeeded if err is nil.
func (b base) outcome(reason events.Reason, err error) events.StepFinished {
	if err == nil {
		return events.StepFinished{StepRef: b.step.StepRef, Outcome: events.Succeeded}
	}
	if errors.Is(err, action.ErrTimeout) {
		reason = events.ReasonTimeout
	}
	return events.StepFinished{StepRef: b.step.StepRef, Outcome: events.Failed, Reason: reason, Message: b.Redactor.Message(err.Error())}
}
