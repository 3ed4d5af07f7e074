package team_test

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"path"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/team"
	"github.com/decklog/decklog/ledger/mirror"
)

// answers stands in for an API server's Secrets.
type answers func(name string) (annotations map[string]string, refusal *apierrors.StatusError)

func absent(name string) (map[string]string, *apierrors.StatusError) {
	return nil, apierrors.NewNotFound(corev1.Resource("secrets"), name)
}

func broken(string) (map[string]string, *apierrors.StatusError) {
	return nil, apierrors.NewInternalError(errors.New("etcd is down"))
}

func present(string) (map[string]string, *apierrors.StatusError) {
	return map[string]string{"decklog.dev/namespace": "ops", "decklog.dev/pod": "decklog-0"}, nil
}

func forbidden(name string) (map[string]string, *apierrors.StatusError) {
	return nil, apierrors.NewForbidden(corev1.Resource("secrets"), name, errors.New("no"))
}

func readersOnly(name string) (map[string]string, *apierrors.StatusError) {
	if name == team.ReaderSecret {
		return present(name)
	}
	return forbidden(name)
}

func presentWith(key, value string) answers {
	return func(name string) (map[string]string, *apierrors.StatusError) {
		annotations, _ := present(name)
		annotations[key] = value
		return annotations, nil
	}
}

func serve(t *testing.T, current *atomic.Pointer[answers]) team.Place {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		name := path.Base(r.URL.Path)
		annotations, refusal := (*current.Load())(name)
		if refusal == nil {
			assert.NoError(t, json.NewEncoder(w).Encode(corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: "zarf", Annotations: annotations}}))
			return
		}
		status := refusal.Status()
		status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
		w.WriteHeader(int(status.Code))
		assert.NoError(t, json.NewEncoder(w).Encode(status))
	}))
	t.Cleanup(server.Close)
	c, err := cluster.Locate(cluster.Access{Kubeconfig: filepath.Join(t.TempDir(), "none"), Overrides: cluster.Overrides{Server: server.URL}})
	require.NoError(t, err)
	return team.Place{Cluster: c, StateNamespace: "zarf"}
}

func TestFindHistoryGoesByTheAnswerAndThenByTheHomesMemory(t *testing.T) {
	for name, c := range map[string]struct {
		looks      []answers
		found      bool
		err        string
		remembered team.Presence
	}{
		"no chart":                    {[]answers{absent}, false, "", team.Absent},
		"a chart":                     {[]answers{present}, true, "", team.Present},
		"a reader":                    {[]answers{readersOnly}, true, "", team.Present},
		"installed since":             {[]answers{absent, present}, true, "", team.Present},
		"uninstalled since":           {[]answers{present, absent}, false, "", team.Absent},
		"down, and never seen":        {[]answers{broken}, false, "cannot tell whether", ""},
		"down, and known to have one": {[]answers{present, broken}, true, "etcd is down", team.Present},
		"down, and known to lack one": {[]answers{absent, broken}, false, "", team.Absent},
		"forbidden":                   {[]answers{forbidden}, false, "you need get on the Secret decklog-stream, or on decklog-stream-reader", ""},
		"moved":                       {[]answers{presentWith("decklog.dev/moved-to", "nats\x1b:4222")}, true, `moved to the NATS server at "nats\x1b:4222"`, team.Present},
		"not a pod's name":            {[]answers{presentWith("decklog.dev/pod", "../other")}, false, "names no pod", ""},
	} {
		t.Run(name, func(t *testing.T) {
			var current atomic.Pointer[answers]
			at, home := serve(t, &current), t.TempDir()
			var config mirror.Config
			var found bool
			var err error
			for _, look := range c.looks {
				current.Store(&look)
				config, found, err = team.FindHistory(t.Context(), home, at, team.Patiently)
			}
			assert.Equal(t, c.found, found)
			assert.Equal(t, c.found, config.Shared())
			if c.found {
				assert.Equal(t, "pod ops/decklog-0 of "+at.Cluster.Target.Server, config.Server())
			}
			if c.err == "" {
				assert.NoError(t, err)
			} else {
				assert.ErrorContains(t, err, c.err)
				assert.Equal(t, !c.found, errors.Is(err, team.ErrUnknown))
			}
			assert.Equal(t, c.remembered, team.Recall(home, at.Cluster.Target, "zarf").Presence)
			assert.Empty(t, team.Recall(home, at.Cluster.Target, "other").Presence)
		})
	}
}
