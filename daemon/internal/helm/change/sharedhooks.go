package change

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/decklog/decklog/daemon/internal/helm/history"
	"github.com/decklog/decklog/daemon/internal/helm/manifest"
	"github.com/decklog/decklog/events"
)

// hookUsers says which hook objects other releases use. Hooks often have fixed names, so that
// the releases of one chart share them, and only Helm's records tell: an object names one release at most.
type hookUsers struct {
	// byObject holds one release for each object.
	byObject map[events.Object]events.Release
	// namespace is set if the records could be read only there.
	namespace string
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

// keepIfShared keeps a hook that other releases use, or may. If it is marked as this release's, it passes to one of those.
func (r *Removal) keepIfShared(ctx context.Context, l *Leftover) (err error) {
	if r.hookUsers == nil {
		if r.hookUsers, err = r.findHookUsers(ctx); err != nil {
			return fmt.Errorf("see whether other releases use the hooks of %s: %w", r.planner.history.Name, err)
		}
	}
	if why := r.hookUsers.whyStays(l.Object); why != "" {
		l.keep(why)
	}
	if user, used := r.hookUsers.byObject[l.Object]; used && !isUnmarked(l.Seen) {
		l.Annotations = map[string]string{manifest.HookOfAnnotation: user.String()}
	}
	return nil
}

// findHookUsers reads the records of the other releases, in all namespaces if it may.
func (r *Removal) findHookUsers(ctx context.Context) (*hookUsers, error) {
	p, users := r.planner, &hookUsers{byObject: map[events.Object]events.Release{}}
	note := func(user events.Release, revision *history.Revision) {
		if user == p.history.Name {
			return
		}
		for o := range (&history.History{Revisions: []*history.Revision{revision}}).StartedHooks(p.cluster) {
			users.byObject[o] = user
		}
	}
	err := r.records.EachInUse(ctx, metav1.NamespaceAll, note)
	if apierrors.IsForbidden(err) {
		users.namespace = p.history.Name.Namespace
		err = r.records.EachInUse(ctx, users.namespace, note)
	}
	if err != nil {
		return nil, err
	}
	return users, nil
}
