package history

import (
	"maps"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"helm.sh/helm/v3/pkg/release"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/decklog/decklog/events"
)

// stored returns a revision whose record has its number for a UID, and was made at ten times that many seconds.
func stored(rel *release.Release, extras Extras) *Revision {
	record := &metav1.ObjectMeta{
		UID: types.UID(strconv.Itoa(rel.Version)), CreationTimestamp: metav1.Unix(int64(10*rel.Version), 0), Labels: map[string]string{"version": strconv.Itoa(rel.Version)},
	}
	return NewRevision(rel, extras, record, nil)
}

func historyOf(releases ...*release.Release) *History {
	h := &History{}
	for _, rel := range releases {
		h.Revisions = append(h.Revisions, stored(rel, Extras{}))
	}
	return h
}

func TestObjectOlderThanItsFirstRevisionWasThereBefore(t *testing.T) {
	// Revision n is written at second 10n. Those from recordedFrom on have their adoptions on record.
	for name, c := range map[string]struct {
		revisions                          []int
		recordedFrom, firstListed, created int
		want                               bool
	}{
		"older":                                    {[]int{1, 2, 3}, 3, 2, 19, true},
		"made in the same second":                  {[]int{1, 2, 3}, 3, 2, 20, false},
		"older than the release":                   {[]int{1}, 2, 1, 9, true},
		"listed by none":                           {[]int{1, 2}, 3, 0, 9, false},
		"the history before it is trimmed":         {[]int{5, 6}, 7, 5, 10, false},
		"an adoption would be on record":           {[]int{1, 3}, 1, 3, 9, false},
		"a trimmed revision may have made it":      {[]int{1, 5}, 5, 5, 30, false},
		"older than a revision that does not list": {[]int{2, 5}, 5, 5, 19, true},
	} {
		h := &History{}
		for _, version := range c.revisions {
			rel := &release.Release{Version: version, Labels: map[string]string{labelRevision: strconv.Itoa(version), labelOperation: "deploy"}}
			if version >= c.recordedFrom {
				rel.Labels[labelAdoptions] = "recorded"
			}
			h.Revisions = append(h.Revisions, stored(rel, Extras{}))
		}
		assert.Equal(t, c.want, h.Predates(time.Unix(int64(c.created), 0), c.firstListed), name)
	}
}

func TestMayTakeOver(t *testing.T) {
	type labels = map[string]string
	wanted := labels{labelRevision: "2", labelPackage: "shop", labelOperation: "new", labelStep: "web"}
	for name, c := range map[string]struct {
		differences labels
		want        bool
	}{
		"its own, unanswered":                 {labels{"status": "pending-upgrade"}, true},
		"a dead owner's that landed late":     {labels{labelOperation: "old", labelUnstarted: "true", "status": "failed"}, true},
		"a dead owner's that had started":     {labels{labelOperation: "old", "status": "failed"}, false},
		"another package's":                   {labels{labelPackage: "blog", labelOperation: "old", labelUnstarted: "true", "status": "failed"}, false},
		"Helm's, with the labels of the last": {labels{labelRevision: "1", labelUnstarted: "true", "status": "failed"}, false},
	} {
		existing := maps.Clone(wanted)
		existing["version"] = "2"
		maps.Copy(existing, c.differences)
		assert.Equal(t, c.want, mayTakeOver(existing, wanted), name)
	}
}

// written returns a history from words such as "helm:superseded" and "own:deployed", numbered from 1.
func written(words string) *History {
	var releases []*release.Release
	for word := range strings.FieldsSeq(words) {
		by, status, _ := strings.Cut(word, ":")
		releases = append(releases, &release.Release{Version: len(releases) + 1, Info: &release.Info{Status: release.Status(status)}})
		if by == "own" {
			(&Revision{Release: releases[len(releases)-1]}).sign(Author{Package: shop, Operation: "op"})
		}
	}
	return historyOf(releases...)
}

var shop = events.Key{StateNamespace: "zarf", Package: "shop"}

func TestWhichRecordsMayBeTrimmed(t *testing.T) {
	for name, c := range map[string]struct {
		history string
		needed  []int
		want    string
	}{
		"all but the newest two":           {history: "own:superseded own:superseded own:superseded own:deployed", want: "12"},
		"not the deployed one":             {history: "own:superseded own:deployed own:failed own:failed", want: "1"},
		"not one that a rollback needs":    {history: "own:superseded own:superseded own:superseded own:deployed", needed: []int{1}, want: "2"},
		"not the last from before decklog": {history: "helm:superseded helm:superseded helm:failed own:superseded own:deployed", want: "13"},
		"a hotfix that nothing passes":     {history: "own:superseded helm:superseded own:superseded own:deployed", want: "12"},
		"not one that a rollback would":    {history: "own:superseded helm:superseded own:superseded own:deployed", needed: []int{1}},
	} {
		got := ""
		for _, record := range written(c.history).Trimmable(2, c.needed) {
			got += string(record.UID)
		}
		assert.Equal(t, c.want, got, name)
	}
}

func TestWhatAnotherToolHasDoneToARelease(t *testing.T) {
	for history, want := range map[string]events.DriftKind{
		"own:deployed":                       "",
		"own:superseded own:deployed":        "",
		"own:superseded helm:deployed":       events.DriftUpgraded,
		"own:deployed helm:pending-rollback": events.DriftRolledBack,
		"own:superseded helm:uninstalled":    events.DriftUninstalled,
		"":                                   events.DriftUninstalled,
	} {
		h := written(history)
		for _, r := range h.Revisions {
			maps.Copy(r.record.Labels, r.Labels)
		}
		var got events.DriftKind
		if d := h.Drift(events.Chart{Status: events.StatusSucceeded, Revision: events.Revision{Number: 1, UID: "1"}}); d != nil {
			got = d.Kind
		}
		assert.Equal(t, want, got, history)
	}
}
