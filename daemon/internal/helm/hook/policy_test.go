package hook

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"helm.sh/helm/v3/pkg/release"

	"github.com/decklog/decklog/daemon/internal/kube/podlog"
)

func TestLogPolicy(t *testing.T) {
	annotated := func(text string) map[string]string { return map[string]string{release.HookOutputLogAnnotation: text} }
	both := podlog.Policy{OnSuccess: true, OnFailure: true}
	for name, c := range map[string]struct {
		annotations map[string]string
		recorded    []release.HookOutputLogPolicy
		want        podlog.Policy
	}{
		"no annotation":       {want: both},
		"success":             {annotations: annotated("hook-succeeded"), want: podlog.Policy{OnSuccess: true}},
		"failure":             {annotations: annotated("hook-failed"), want: podlog.Policy{OnFailure: true}},
		"both, loosely spelt": {annotations: annotated("Hook-Failed , hook-succeeded"), want: both},
		"no outcome":          {annotations: annotated("never")},
		"an empty annotation": {annotations: annotated("")},
		"an item of a List":   {recorded: []release.HookOutputLogPolicy{release.HookOutputOnFailed}, want: podlog.Policy{OnFailure: true}},
	} {
		assert.Equal(t, c.want, logPolicy(c.annotations, c.recorded), name)
	}
}
