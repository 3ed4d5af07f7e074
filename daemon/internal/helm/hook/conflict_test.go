package hook

import (
	"cmp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/release"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/decklog/decklog/daemon/internal/helm/manifest"
)

// live decodes an object from YAML in flow style.
func live(t *testing.T, kind, annotations, rest string) *unstructured.Unstructured {
	version := cmp.Or(map[string]string{"Job": "batch/v1", "Database": "example.com/v1"}[kind], "v1")
	objects := manifest.Parse("", "{apiVersion: "+version+", kind: "+kind+", metadata: {name: x, annotations: {"+annotations+"}}, "+rest+"}")
	require.NoError(t, objects.Err)
	return objects.Documents()[0].Unstructured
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
		conflict                  conflict
		want                      resolution
		refusal                   string
	}{
		"the default policy":                {kind: "ConfigMap", annotations: ours, want: replace},
		"a hook shared by name":             {kind: "Job", annotations: theirs, status: complete, want: replace},
		"another release's running Job":     {kind: "Job", annotations: theirs, want: await},
		"a running Job, by default":         {kind: "Job", annotations: ours, want: await},
		"a running Pod, by default":         {kind: "Pod", annotations: ours, want: await},
		"a Job that was waited for":         {kind: "Job", annotations: ours, status: complete, conflict: conflict{unreported: true, awaited: true}, want: keep},
		"another's Job that was waited for": {kind: "Job", annotations: theirs, status: complete, conflict: conflict{awaited: true}, want: replace},
		"a failed Job, by default":          {kind: "Job", annotations: ours, status: failed, want: replace},
		"a claim that its policy keeps":     {kind: claim, annotations: ours, conflict: conflict{policies: onFailure}, want: keep},
		"a claim that its policy replaces":  {kind: claim, annotations: unmarked, conflict: conflict{started: true}, want: replace},
		"a claim of a completed hook":       {kind: claim, annotations: ours, conflict: conflict{completed: true}, want: keep},
		"another release's claim":           {kind: claim, annotations: theirs, refusal: "belongs to release ns/theirs"},
		"a claim of unknown origin":         {kind: claim, annotations: unmarked, refusal: "no revision of the release made it"},
		"another release's object":          {kind: "ConfigMap", annotations: regular, refusal: "belongs to release ns/theirs"},
		"nobody's object":                   {kind: "Secret", refusal: "neither a hook"},
		"a script corrected since":          {kind: "ConfigMap", annotations: ours, conflict: conflict{completed: true, changed: true}, want: replace},
		"a password generated anew":         {kind: "Secret", annotations: ours, conflict: conflict{completed: true, changed: true}, want: keep},
		"an item of a List that Helm ran":   {kind: "ConfigMap", conflict: conflict{listItem: true, started: true}, want: replace},
		"a namespace":                       {kind: "Namespace", want: keep},
		"an account left by a kill":         {kind: "ServiceAccount", annotations: ours, conflict: conflict{policies: onSuccess}, want: replace},
		"a running Job that may yet finish": {kind: "Job", annotations: ours, conflict: conflict{policies: onSuccess}, want: await},
		"a running Job, deleted on failure": {kind: "Job", annotations: ours, conflict: conflict{policies: onFailure}, want: await},
		"a Job that succeeded since":        {kind: "Job", annotations: ours, status: complete, conflict: conflict{policies: onSuccess}, want: replace},
		"a Job whose success nobody saw":    {kind: "Job", annotations: ours, status: complete, conflict: conflict{policies: onFailure, unreported: true}, want: keep},
		"a Job of an earlier revision":      {kind: "Job", annotations: ours, status: complete, conflict: conflict{policies: onFailure}, refusal: "after it has succeeded"},
		"a failed Job kept for a look":      {kind: "Job", annotations: ours, status: failed, conflict: conflict{policies: onSuccess}, refusal: "BackoffLimitExceeded"},
	} {
		t.Run(name, func(t *testing.T) {
			c.conflict.live, c.conflict.release = live(t, c.kind, c.annotations, c.status), "ns/ours"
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
		assert.Equal(t, c.stays, WhyKept(live(t, c.kind, annotations, "")) != "", "%+v", c)
	}
}
