package hook

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"helm.sh/helm/v3/pkg/release"
	helmtime "helm.sh/helm/v3/pkg/time"

	"github.com/decklog/decklog/daemon/internal/helm/history"
	"github.com/decklog/decklog/daemon/internal/kube/health"
)

func TestWhichUnfinishedRunsMayGo(t *testing.T) {
	keepsFailed := deletePolicies{release.HookSucceeded}
	working, starting, noImage, crashing := health.Run{Started: true}, health.Run{}, health.Run{Stalled: true}, health.Run{Started: true, Stalled: true}
	for name, c := range map[string]struct {
		run   health.Run
		terms runTerms
		goes  bool
	}{
		"at work":                             {working, runTerms{ours: true}, false},
		"at work, and deleted on failure":     {working, runTerms{ours: true, policies: deletePolicies{release.HookFailed}}, false},
		"about to start, and outdated":        {starting, runTerms{ours: true, policies: keepsFailed}, true},
		"about to start, and wanted":          {starting, runTerms{ours: true, wanted: true}, false},
		"another's, about to start":           {starting, runTerms{}, false},
		"without an image":                    {noImage, runTerms{ours: true, wanted: true, policies: keepsFailed}, true},
		"another's, without an image":         {noImage, runTerms{policies: keepsFailed}, false},
		"crashing":                            {crashing, runTerms{ours: true}, true},
		"crashing, and to be kept for a look": {crashing, runTerms{ours: true, policies: keepsFailed}, false},
	} {
		assert.Equal(t, c.goes, c.terms.mayDiscard(c.run), name)
	}
}

func TestWhichHookTakesTheResultOfAnEarlierOne(t *testing.T) {
	// Each hook is TEMPLATE/NAME. The last of the earlier ones has run.
	revision := func(hooks, manifest string) *release.Release {
		rel := &release.Release{Manifest: manifest}
		for hook := range strings.FieldsSeq(hooks) {
			template, name, _ := strings.Cut(hook, "/")
			rel.Hooks = append(rel.Hooks, &release.Hook{Kind: "Job", Path: template, Name: name})
		}
		return rel
	}
	const none = -1
	for name, c := range map[string]struct {
		earlier, next, manifest string
		heir                    int
	}{
		"the same name":                {"a/backup a/migrate", "a/backup a/migrate", "", 1},
		"the revision in the name":     {"a/backup-2 a/migrate-2", "a/backup-3 a/migrate-3", "", 1},
		"in another order":             {"a/backup a/migrate", "a/migrate a/backup", "", 0},
		"generated names":              {"a/ a/", "a/ a/", "", 1},
		"another template's has gone":  {"a/seed-1 b/migrate-1", "b/migrate-2", "", 0},
		"its own template's has gone":  {"a/seed a/migrate", "a/migrate", "", 0},
		"which one has gone is unsure": {"a/seed-1 a/migrate-1", "a/migrate-2", "", none},
		"it has gone":                  {"a/migrate b/seed", "a/migrate", "", none},
		"an object waits for the new":  {"a/migrate-2", "a/migrate-3", "args: [job, migrate-3]", none},
		"an object waits for the old":  {"a/migrate", "a/migrate", "args: [job, migrate]", 0},
	} {
		earlier, next := revision(c.earlier, ""), revision(c.next, c.manifest)
		heir := successorOf(earlier.Hooks[len(earlier.Hooks)-1], earlier, next)
		assert.Equal(t, c.heir, slices.Index(next.Hooks, heir), name)
	}
}

func TestARollbackHasNotStartedTheRunsThatItInherits(t *testing.T) {
	now := helmtime.Now()
	inherited := &release.Hook{Kind: "Job", LastRun: release.HookExecution{StartedAt: now.Add(-time.Hour)}}
	own := &release.Hook{Kind: "Pod", LastRun: release.HookExecution{StartedAt: now.Add(time.Second)}}
	rel := &release.Release{Info: &release.Info{LastDeployed: now}, Hooks: []*release.Hook{inherited, own, {Kind: "Job"}}}
	assert.Equal(t, []*release.Hook{own}, runsStartedBy(rel))
}

func TestWhenARevisionRepeatsAnother(t *testing.T) {
	revision := func(script, password, value string) *history.Revision {
		return history.NewRevision(&release.Release{
			Config:   map[string]any{"value": value},
			Manifest: "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: " + password + "}}",
			Hooks:    []*release.Hook{{Manifest: "{apiVersion: v1, kind: ConfigMap, metadata: {name: script}, data: {run: " + script + "}}"}},
		}, history.Extras{}, nil, nil)
	}
	assert.True(t, repeats(revision("a", "a", "a"), revision("a", "generated", "a")))
	assert.False(t, repeats(revision("a", "a", "a"), revision("b", "a", "a")))
	assert.False(t, repeats(revision("a", "a", "a"), revision("a", "a", "b")))

	first, second := revision("random", "a", "a"), revision("other", "a", "a")
	first.Inputs, second.Inputs = "same", "same"
	assert.True(t, repeats(first, second))
}
