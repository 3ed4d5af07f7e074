package history

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"helm.sh/helm/v3/pkg/release"
	helmtime "helm.sh/helm/v3/pkg/time"
)

// revisionWith returns a revision with a pre-install hook for each phase.
func revisionWith(version int, status release.Status, phases ...release.HookPhase) *release.Release {
	rel := &release.Release{Version: version, Info: &release.Info{Status: status}}
	for i, phase := range phases {
		rel.Hooks = append(rel.Hooks, &release.Hook{
			Kind: "Job", Name: string(rune('a' + i)), Events: []release.HookEvent{release.HookPreInstall}, LastRun: release.HookExecution{Phase: phase},
		})
	}
	return rel
}

func TestWhatFollowsAHistory(t *testing.T) {
	const ok, broke, failed = release.HookPhaseSucceeded, release.HookPhaseFailed, release.StatusFailed
	uninstalled := revisionWith(2, release.StatusUninstalled, ok)
	uninstalled.Info.Deleted = helmtime.Now()
	for name, c := range map[string]struct {
		revisions []*release.Release
		upgrades  bool
		completed int
	}{
		"nothing":                           {},
		"a release that works":              {[]*release.Release{revisionWith(1, release.StatusDeployed, ok), revisionWith(2, failed, "")}, true, 0},
		"a failed install without hooks":    {[]*release.Release{revisionWith(1, failed)}, true, 0},
		"a failure after the hooks":         {[]*release.Release{revisionWith(1, failed, ok, ok)}, true, 2},
		"and a failed upgrade after that":   {[]*release.Release{revisionWith(1, failed, ok), revisionWith(2, failed, "", "")}, true, 1},
		"a failure in a hook":               {[]*release.Release{revisionWith(1, failed, ok, broke)}, false, 1},
		"a kill in a hook":                  {[]*release.Release{revisionWith(1, failed, release.HookPhaseRunning)}, false, 0},
		"failures whose first was trimmed":  {[]*release.Release{revisionWith(7, failed, "")}, true, 0},
		"an uninstall":                      {[]*release.Release{revisionWith(1, release.StatusSuperseded, ok), uninstalled}, false, 0},
		"a hook's failure after uninstalls": {[]*release.Release{uninstalled, revisionWith(3, failed, broke)}, false, 0},
	} {
		i := historyOf(c.revisions...).Installation()
		assert.Equal(t, c.upgrades, i.Upgrades(), name)
		assert.Len(t, i.Completed(stored(revisionWith(9, release.StatusPendingInstall, "", ""), Extras{})), c.completed, name)
	}
}

func TestHooksThatLookAlikeAreToldApart(t *testing.T) {
	loop := revisionWith(1, release.StatusFailed, release.HookPhaseSucceeded, release.HookPhaseFailed)
	loop.Hooks[0].Name, loop.Hooks[1].Name = "", ""
	i := historyOf(loop).Installation()
	assert.False(t, i.Upgrades(), "the second generated hook is still owed")
	assert.Equal(t, map[*release.Hook]*release.Hook{loop.Hooks[0]: loop.Hooks[0]}, i.Completed(stored(loop, Extras{})))

	twins := revisionWith(1, release.StatusFailed, release.HookPhaseSucceeded, "")
	twins.Hooks[1].Name, twins.Hooks[1].Events = twins.Hooks[0].Name, []release.HookEvent{release.HookPostInstall}
	assert.NotContains(t, historyOf(twins).Installation().Completed(stored(twins, Extras{})), twins.Hooks[1])
}
