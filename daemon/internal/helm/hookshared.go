package helm

import (
	"context"
	"fmt"

	"helm.sh/helm/v3/pkg/release"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"

	"github.com/decklog/decklog/events"
)

const (
	// standingRecords selects the records of the revisions whose hooks may be in use.
	standingRecords = RecordSelector + ",status notin (superseded,uninstalling,uninstalled)"
	// recordsPerPage bounds the memory that reading them takes, as each can have a megabyte.
	recordsPerPage = 25
)

// hookUsers says which hook objects other releases use. Hooks often have fixed names, so that
// the releases of one chart share them, and only Helm's records tell: an object names one release at most.
type hookUsers struct {
	// byObject holds one release for each object.
	byObject map[events.Object]events.Release
	// namespace is set if the records could be read only there.
	namespace string
}

// findHookUsers reads the records of the other releases, in all namespaces if it may.
func (w *work) findHookUsers() (hookUsers, error) {
	users, err := w.findHookUsersIn(metav1.NamespaceAll)
	if apierrors.IsForbidden(err) {
		users, err = w.findHookUsersIn(w.Step.Release.Namespace)
	}
	if err != nil {
		return users, fmt.Errorf("see whether other releases use the hooks of %s: %w", w.Step.Release, err)
	}
	return users, nil
}

func (w *work) findHookUsersIn(namespace string) (hookUsers, error) {
	users := hookUsers{byObject: map[events.Object]events.Release{}, namespace: namespace}
	records := pager.New(func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
		return w.Clients.Core.CoreV1().Secrets(namespace).List(ctx, opts)
	})
	records.PageSize, records.PageBufferSize = recordsPerPage, 1
	note := func(item runtime.Object) error {
		record, ok := item.(*corev1.Secret)
		if !ok {
			return fmt.Errorf("a list of Secrets holds a %T", item)
		}
		user := events.Release{Namespace: record.Namespace, Name: record.Labels["name"]}
		if user == w.Step.Release {
			return nil
		}
		if rel, err := decodePayload[release.Release](record); err == nil {
			for o := range w.startedHooks(&history{revisions: []*release.Release{&rel}}) {
				users.byObject[o] = user
			}
		}
		return nil
	}
	err := w.persist(func() error {
		return records.EachListItem(w.ctx, metav1.ListOptions{LabelSelector: standingRecords}, note)
	})
	return users, err
}

// whyStays says why a removal leaves a hook object to other releases, or returns "".
func (u hookUsers) whyStays(o events.Object) string {
	if user, used := u.byObject[o]; used {
		return fmt.Sprintf("release %s uses this hook too", user)
	}
	if u.namespace != "" && o.Namespace != u.namespace {
		return "a hook that releases in other namespaces may use, whose records you may not read"
	}
	return ""
}

// whyShared is [hookUsers.whyStays], and notes the release that is to take the object over.
func (r *removal) whyShared(f finding) (string, error) {
	users, err := r.hookUsers()
	if err != nil {
		return "", err
	}
	if user, used := users.byObject[f.Object]; used && owner(f.Seen.GetAnnotations()) != "" {
		r.heirs[f.Object] = user.String()
	}
	return users.whyStays(f.Object), nil
}
