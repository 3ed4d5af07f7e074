package observe

import (
	"context"
	"errors"
	"maps"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

var (
	shop       = events.Key{Package: "shop"}
	release    = events.Release{Namespace: "shop", Name: "web"}
	configMaps = schema.GroupVersionResource{Version: "v1", Resource: "configmaps"}
	inShop     = watchedKind{resource: configMaps, kind: "ConfigMap", namespace: "shop"}
	web        = events.Object{Kind: "ConfigMap", Namespace: "shop", Name: "web"}
	db         = events.Object{Kind: "ConfigMap", Namespace: "shop", Name: "db"}
)

// trackedShop is a tracker of one package with two objects, whose check ends as result says.
type trackedShop struct {
	*tracker
	result   func() (remainder, error)
	checked  marks
	queued   bool
	watching map[watchedKind]bool
}

func trackShop(t *testing.T, observed ...string) *trackedShop {
	s := &trackedShop{result: func() (remainder, error) { return remainder{}, nil }, watching: map[watchedKind]bool{}}
	s.tracker = newTracker(observed, func(events.Key, time.Duration) { s.queued = true }, func(kind watchedKind) func() {
		s.watching[kind] = true
		return func() { delete(s.watching, kind) }
	})
	s.packageChanged(shop, func(follow func(footprint)) checkFunc {
		return func(_ context.Context, marked marks) (remainder, error) {
			follow(footprint{[]events.Release{release}, map[events.Object]schema.GroupVersionResource{web: configMaps, db: configMaps}})
			s.checked = marked
			return s.result()
		}
	})
	require.Equal(t, marks{all: true}, s.next(t))
	return s
}

// next runs a check, and returns what was marked for it.
func (s *trackedShop) next(t *testing.T) marks {
	s.queued = false
	require.NoError(t, s.check(t.Context(), shop))
	return s.checked
}

func only(objects ...events.Object) (m marks) {
	for _, object := range objects {
		m.add(object)
	}
	return m
}

func TestWhatAWatchMarks(t *testing.T) {
	meta := func(name, version string, generation int64) metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: "shop", Name: name, ResourceVersion: version, Generation: generation}
	}
	first := []metav1.ObjectMeta{meta("web", "1", 1), meta("db", "2", 0)}
	relabelled := meta("web", "3", 1)
	relabelled.Labels = map[string]string{"team": "shop"}

	for name, c := range map[string]struct {
		relisted []metav1.ObjectMeta
		changed  metav1.ObjectMeta
		deleted  bool
		want     marks
	}{
		"a new generation":                {changed: meta("web", "3", 2), want: only(web)},
		"a new label":                     {changed: relabelled, want: only(web)},
		"not a new status":                {changed: meta("web", "3", 1)},
		"any write without a generation":  {changed: meta("db", "3", 0), want: only(db)},
		"a deletion":                      {changed: meta("web", "3", 1), deleted: true, want: only(web)},
		"not an object of another's":      {changed: meta("blog", "3", 0)},
		"nothing for the same list":       {relisted: first},
		"what a later list lacks":         {relisted: first[:1], want: only(db)},
		"what has changed in a later one": {relisted: []metav1.ObjectMeta{relabelled, first[1]}, want: only(web)},
	} {
		t.Run(name, func(t *testing.T) {
			s := trackShop(t, "shop")
			watch := objectWatch(inShop, nil, s.tracker)
			require.NoError(t, watch.OnList(t.Context(), nil, first))
			require.Equal(t, only(web, db), s.next(t), "they may have changed before the watch began")

			if c.relisted != nil {
				require.NoError(t, watch.OnList(t.Context(), nil, c.relisted))
			} else {
				require.NoError(t, watch.OnChange(t.Context(), c.changed, c.deleted))
			}
			assert.Equal(t, c.want.objects != nil, s.queued)
			assert.Equal(t, c.want, s.next(t))
		})
	}
}

func TestOnlyAPackagesOwnReleaseMarksIt(t *testing.T) {
	s := trackShop(t, "shop")
	s.releaseChanged(events.Release{Namespace: "shop", Name: "blog"})
	assert.Equal(t, marks{}, s.next(t))
	s.releaseChanged(release)
	assert.Equal(t, marks{all: true}, s.next(t))
}

func TestWhatACheckLeavesForTheNext(t *testing.T) {
	for name, c := range map[string]struct {
		result func() (remainder, error)
		err    string
		queued bool
		want   marks
	}{
		"all after an error": {result: func() (remainder, error) { return remainder{}, errors.New("down") }, err: "down", want: marks{all: true}},
		"all after a panic":  {result: func() (remainder, error) { panic("broken") }, err: "panic: broken", want: marks{all: true}},
		"what it postponed":  {result: func() (remainder, error) { return remainder{marks: only(db), after: time.Minute}, nil }, queued: true, want: only(db)},
	} {
		t.Run(name, func(t *testing.T) {
			s := trackShop(t, "shop")
			succeed := s.result
			s.result = c.result
			if err := s.check(t.Context(), shop); c.err == "" {
				require.NoError(t, err)
			} else {
				require.ErrorContains(t, err, c.err)
			}
			assert.Equal(t, c.queued, s.queued)
			s.result = succeed
			assert.Equal(t, c.want, s.next(t))
		})
	}
}

func TestAKindIsWatchedOnceAndOnlyWhileAPackageHasIt(t *testing.T) {
	for observed, want := range map[string]watchedKind{"shop": inShop, metav1.NamespaceAll: {resource: configMaps, kind: "ConfigMap"}} {
		s := trackShop(t, observed)
		assert.Equal(t, []watchedKind{want}, slices.Collect(maps.Keys(s.watching)))
		s.result = func() (remainder, error) { return remainder{removed: true}, nil }
		s.next(t)
		assert.Empty(t, s.watching)
		assert.Empty(t, s.packages)
	}
}

func TestAnObjectThatFlapsIsRecordedAtALimitedRate(t *testing.T) {
	for name, c := range map[string]struct {
		news     events.Payload
		admitted int
	}{
		"an object that clears": {events.DriftCleared{Release: release, Object: web}, flapBurst},
		"a release that clears": {events.DriftCleared{Release: release}, 10},
		"a new drift":           {events.DriftFound{Drift: events.Drift{Kind: events.DriftDeleted, Release: release, Object: web}}, 10},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				limits := flapLimits{}
				var left remainder
				admit := func() int { return len(limits.admit(&projector.Package{}, []events.Payload{c.news}, &left)) }
				admitted := 0
				for range 10 {
					admitted += admit()
				}
				require.Equal(t, c.admitted, admitted)
				if admitted < 10 {
					assert.Equal(t, remainder{marks: only(web), after: flapInterval + time.Second}, left)
				}
				<-time.After(left.after)
				assert.Equal(t, 1, admit())
			})
		})
	}
}

func TestOnlyMatchingPackagesAreRepaired(t *testing.T) {
	shared := &checks{repairGlobs: []string{"blog", "shop-*"}}
	for name, want := range map[string]bool{"blog": true, "shop-eu": true, "shop": false, "weblog": false} {
		assert.Equal(t, want, shared.of(events.Key{Package: name}, nil).repairs != nil, name)
	}
}
