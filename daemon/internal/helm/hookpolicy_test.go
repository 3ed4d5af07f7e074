package helm

import (
	"cmp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/release"
	helmtime "helm.sh/helm/v3/pkg/time"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/decklog/decklog/daemon/internal/health"
	"github.com/decklog/decklog/events"
)

// object decodes one from YAML in flow style.
func object(t *testing.T, kind, annotations, rest string) *unstructured.Unstructured {
	version := cmp.Or(map[string]string{"Job": "batch/v1", "Database": "example.com/v1"}[kind], "v1")
	objects, err := decodeObjects("{apiVersion: " + version + ", kind: " + kind + ", metadata: {name: x, annotations: {" + annotations + "}}, " + rest + "}")
	require.NoError(t, err)
	return objects[0]
}

func TestHookConflicts(t *testing.T) {
	const (
		claim    = "PersistentVolumeClaim"
		unmarked = "helm.sh/hook: pre-install"
		ours     = unmarked + ", decklog.dev/hook-of: ns/ours"
		theirs   = unmarked + ", decklog.dev/hook-of: ns/theirs"
		regular  = "meta.helm.sh/release-name: theirs, meta.helm.sh/release-namespace: ns"
		complete = `status: {conditions: [{type: Complete, status: "True"}]}`
		failed   = `status: {conditions: [{type: Failed, status: "True", reason: BackoffLimitExceeded}]}`
	)
	onFailure, onSuccess := deletePolicies{release.HookFailed}, deletePolicies{release.HookSucceeded}
	for name, c := range map[string]struct {
		kind, annotations, status string
		conflict                  hookConflict
		want                      resolution
		refusal                   string
	}{
		"the default policy":                {kind: "ConfigMap", annotations: ours, want: replace},
		"a hook shared by name":             {kind: "Job", annotations: theirs, status: complete, want: replace},
		"another release's running Job":     {kind: "Job", annotations: theirs, want: await},
		"a running Job, by default":         {kind: "Job", annotations: ours, want: await},
		"a running Pod, by default":         {kind: "Pod", annotations: ours, want: await},
		"a Job that was waited for":         {kind: "Job", annotations: ours, status: complete, conflict: hookConflict{unreported: true, awaited: true}, want: keep},
		"another's Job that was waited for": {kind: "Job", annotations: theirs, status: complete, conflict: hookConflict{awaited: true}, want: replace},
		"a failed Job, by default":          {kind: "Job", annotations: ours, status: failed, want: replace},
		"a claim that its policy keeps":     {kind: claim, annotations: ours, conflict: hookConflict{policies: onFailure}, want: keep},
		"a claim that its policy replaces":  {kind: claim, annotations: unmarked, conflict: hookConflict{started: true}, want: replace},
		"a claim of a completed hook":       {kind: claim, annotations: ours, conflict: hookConflict{completed: true}, want: keep},
		"another release's claim":           {kind: claim, annotations: theirs, refusal: "belongs to release ns/theirs"},
		"a claim of unknown origin":         {kind: claim, annotations: unmarked, refusal: "no revision of the release made it"},
		"another release's object":          {kind: "ConfigMap", annotations: regular, refusal: "belongs to release ns/theirs"},
		"nobody's object":                   {kind: "Secret", refusal: "neither a hook"},
		"a script corrected since":          {kind: "ConfigMap", annotations: ours, conflict: hookConflict{completed: true, changed: true}, want: replace},
		"a password generated anew":         {kind: "Secret", annotations: ours, conflict: hookConflict{completed: true, changed: true}, want: keep},
		"an item of a List that Helm ran":   {kind: "ConfigMap", conflict: hookConflict{listItem: true, started: true}, want: replace},
		"a namespace":                       {kind: "Namespace", want: keep},
		"an account left by a kill":         {kind: "ServiceAccount", annotations: ours, conflict: hookConflict{policies: onSuccess}, want: replace},
		"a running Job that may yet finish": {kind: "Job", annotations: ours, conflict: hookConflict{policies: onSuccess}, want: await},
		"a running Job, deleted on failure": {kind: "Job", annotations: ours, conflict: hookConflict{policies: onFailure}, want: await},
		"a Job that succeeded since":        {kind: "Job", annotations: ours, status: complete, conflict: hookConflict{policies: onSuccess}, want: replace},
		"a Job whose success nobody saw":    {kind: "Job", annotations: ours, status: complete, conflict: hookConflict{policies: onFailure, unreported: true}, want: keep},
		"a Job of an earlier revision":      {kind: "Job", annotations: ours, status: complete, conflict: hookConflict{policies: onFailure}, refusal: "after it has succeeded"},
		"a failed Job kept for a look":      {kind: "Job", annotations: ours, status: failed, conflict: hookConflict{policies: onSuccess}, refusal: "BackoffLimitExceeded"},
	} {
		t.Run(name, func(t *testing.T) {
			c.conflict.live, c.conflict.release = object(t, c.kind, c.annotations, c.status), "ns/ours"
			got, err := c.conflict.resolve()
			if c.refusal != "" {
				assert.ErrorContains(t, err, c.refusal)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, c.want, got)
		})
	}
}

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

func TestWhenARevisionRepeatsAnother(t *testing.T) {
	revision := func(script, password, value string) payload {
		return payload{Release: &release.Release{
			Config:   map[string]any{"value": value},
			Manifest: "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: " + password + "}}",
			Hooks:    []*release.Hook{{Manifest: "{apiVersion: v1, kind: ConfigMap, metadata: {name: script}, data: {run: " + script + "}}"}},
		}}
	}
	assert.True(t, repeats(revision("a", "a", "a"), revision("a", "generated", "a")))
	assert.False(t, repeats(revision("a", "a", "a"), revision("b", "a", "a")))
	assert.False(t, repeats(revision("a", "a", "a"), revision("a", "a", "b")))

	first, second := revision("random", "a", "a"), revision("other", "a", "a")
	first.Inputs, second.Inputs = "same", "same"
	assert.True(t, repeats(first, second))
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
		heir := heirOf(earlier.Hooks[len(earlier.Hooks)-1], earlier, next)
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

func TestWhichHooksARemovalLeavesToOthers(t *testing.T) {
	shared, own := events.Object{Kind: "ConfigMap", Namespace: "ns", Name: "shared"}, events.Object{Kind: "ConfigMap", Namespace: "ns", Name: "own"}
	role := events.Object{Kind: "ClusterRole", Name: "own"}
	users := hookUsers{byObject: map[events.Object]events.Release{shared: {Namespace: "ns", Name: "green"}}}
	assert.Contains(t, users.whyStays(shared), "ns/green")
	assert.Empty(t, users.whyStays(role))

	users.namespace = "ns"
	assert.Empty(t, users.whyStays(own))
	assert.Contains(t, users.whyStays(role), "you may not read")
}

func TestWhichHooksOutliveARemoval(t *testing.T) {
	for _, c := range []struct {
		kind, policy string
		stays        bool
	}{
		{"Job", "hook-failed", false},
		{"ServiceAccount", "", false},
		{"ConfigMap", "hook-failed, Before-Hook-Creation", false},
		{"Secret", "hook-succeeded", false},
		{"ConfigMap", "hook-failed", true},
		{"Secret", "", true},
		{"Database", "", true},
		{"PersistentVolumeClaim", "before-hook-creation", true},
	} {
		annotations := ""
		if c.policy != "" {
			annotations = release.HookDeleteAnnotation + ": '" + c.policy + "'"
		}
		assert.Equal(t, c.stays, whyHookIsKept(object(t, c.kind, annotations, "")) != "", "%+v", c)
	}
}
