package health

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/decklog/decklog/daemon/internal/kube/podlog"
	"github.com/decklog/decklog/events"
)

// These tests script the API server's answers, on synctest's clock. The e2e tests use a real server.

// server answers lists with its errors and then with its lists, the last of which stays. Each watch delivers its events.
type server struct {
	*fake.FakeDynamicClient
	errors   []error
	lists    []*unstructured.UnstructuredList
	events   []watch.Event
	stream   *watch.RaceFreeFakeWatcher
	progress string
}

func (s *server) start(t *testing.T) Waiter {
	s.FakeDynamicClient = fake.NewSimpleDynamicClientWithCustomListKinds(runtime.NewScheme(), map[schema.GroupVersionResource]string{podsResource: "PodList"})
	s.PrependReactor("list", "*", func(clienttesting.Action) (bool, runtime.Object, error) {
		if len(s.errors) > 0 {
			err := s.errors[0]
			s.errors = s.errors[1:]
			return true, nil, err
		}
		list := s.lists[0]
		s.lists = s.lists[min(1, len(s.lists)-1):]
		return true, list, nil
	})
	s.PrependWatchReactor("*", func(clienttesting.Action) (bool, watch.Interface, error) {
		s.stream = watch.NewRaceFreeFake()
		for _, event := range s.events {
			s.stream.Action(event.Type, event.Object)
		}
		return true, s.stream, nil
	})
	return Waiter{Watches: NewWatches(t.Context(), s), Progress: func(text string) { s.progress = text }}
}

func (s *server) subjects(seen *unstructured.Unstructured) []Subject {
	return []Subject{{Object: events.Object{Kind: "Pod", Name: "web"}, Client: s.Resource(podsResource), Seen: seen}}
}

func (s *server) count(verb string) (count int) {
	for _, action := range s.Actions() {
		if action.GetVerb() == verb {
			count++
		}
	}
	return count
}

func podAt(t *testing.T, version, phase string) *unstructured.Unstructured {
	return object(t, "{apiVersion: v1, kind: Pod, metadata: {name: web, resourceVersion: '"+version+"'}, status: {phase: "+phase+"}}")
}

func listAt(version string, objects ...*unstructured.Unstructured) *unstructured.UnstructuredList {
	list := &unstructured.UnstructuredList{}
	list.SetResourceVersion(version)
	for _, obj := range objects {
		list.Items = append(list.Items, *obj)
	}
	return list
}

func TestWaitForAnObjectToGo(t *testing.T) {
	pod := podAt(t, "5", "Running")
	refused := errors.New("connection refused")
	forbidden := apierrors.NewForbidden(podsResource.GroupResource(), "web", errors.New("no role allows it"))
	there, gone := listAt("5", pod), listAt("6")

	for name, c := range map[string]struct {
		errors   []error
		lists    []*unstructured.UnstructuredList
		event    watch.Event
		listed   int
		progress string
		err      error
	}{
		"a deletion ends it":                  {lists: []*unstructured.UnstructuredList{there}, event: watch.Event{Type: watch.Deleted, Object: podAt(t, "6", "Running")}, listed: 1},
		"an expired watch leads to a list":    {lists: []*unstructured.UnstructuredList{there, gone}, event: watch.Event{Type: watch.Error, Object: &apierrors.NewResourceExpired("too old").ErrStatus}, listed: 2},
		"a role may name the object":          {errors: []error{forbidden}, lists: []*unstructured.UnstructuredList{gone}, listed: 2},
		"a 403 ends the wait":                 {errors: []error{forbidden, forbidden}, listed: 2, err: forbidden},
		"a kind that has gone has no object":  {errors: []error{apierrors.NewNotFound(podsResource.GroupResource(), "")}, listed: 1},
		"an outage is reported and outlasted": {errors: []error{refused, refused}, lists: []*unstructured.UnstructuredList{gone}, listed: 3, progress: "cannot be read: connection refused"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := &server{errors: c.errors, lists: c.lists}
				if c.event.Object != nil {
					s.events = []watch.Event{c.event}
				}
				start := time.Now()
				require.ErrorIs(t, s.start(t).Wait(t.Context(), s.subjects(pod.DeepCopy()), Gone), c.err)
				assert.Equal(t, c.listed, s.count("list"))
				assert.Contains(t, s.progress, c.progress)
				assert.Less(t, time.Since(start), time.Second)
			})
		})
	}
}

func TestASharedWatchIsNotBelievedUntilItHasSeenTheWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{lists: []*unstructured.UnstructuredList{listAt("9", podAt(t, "9", "Succeeded"))}}
		waiter := s.start(t)
		require.NoError(t, waiter.Wait(t.Context(), s.subjects(podAt(t, "8", "Pending")), Completed))

		briefly, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		again := s.subjects(podAt(t, "10", "Pending"))
		require.ErrorIs(t, waiter.Wait(briefly, again, Completed), context.DeadlineExceeded)

		synctest.Wait()
		s.stream.Modify(podAt(t, "11", "Failed"))
		require.ErrorContains(t, waiter.Wait(t.Context(), again, Completed), "the pod failed")
		assert.Equal(t, []int{1, 1}, []int{s.count("list"), s.count("watch")})
	})
}

func TestAPanicInARequestFailsTheWait(t *testing.T) {
	for _, verb := range []string{"get", "list"} {
		synctest.Test(t, func(t *testing.T) {
			s := &server{}
			waiter := s.start(t)
			s.PrependReactor(verb, "*", func(clienttesting.Action) (bool, runtime.Object, error) { panic("broken " + verb) })
			subjects := s.subjects(nil)
			if verb == "list" {
				subjects = s.subjects(podAt(t, "5", "Running"))
			}
			assert.ErrorContains(t, waiter.Wait(t.Context(), subjects, Gone), "panic: broken "+verb)
		})
	}
}

func TestAPanicInReadingALogFailsTheWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pod := object(t, `{apiVersion: v1, kind: Pod, metadata: {name: web, uid: web, resourceVersion: '5'}, spec: {containers: [{name: app}]},
  status: {phase: Running, containerStatuses: [{name: app, restartCount: 3, state: {waiting: {reason: CrashLoopBackOff}},
  lastState: {terminated: {exitCode: 1}}}]}}`)
		s := &server{lists: []*unstructured.UnstructuredList{listAt("5", pod)}}
		waiter := s.start(t)
		waiter.Watches.client = fake.NewSimpleDynamicClientWithCustomListKinds(runtime.NewScheme(), map[schema.GroupVersionResource]string{
			podsResource: "PodList", {Version: "v1", Resource: "events"}: "EventList",
		})
		recorded := func(Symptom) error { return nil }
		// Without clients, asking for the log panics.
		waiter.Diagnoser = &Diagnoser{Found: recorded, Cleared: recorded, Logs: &podlog.Viewer{Memory: &podlog.Memory{}}}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		assert.ErrorContains(t, waiter.Wait(ctx, s.subjects(pod.DeepCopy()), Ready), "a bug in decklog: panic")
	})
}
