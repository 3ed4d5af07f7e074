package helm

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"time"

	"helm.sh/helm/v3/pkg/kube"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/cli-runtime/pkg/resource"
	"k8s.io/client-go/dynamic"

	"github.com/decklog/decklog/daemon/internal/health"
	"github.com/decklog/decklog/events"
)

// A new kind shows in discovery a moment after its CRD is established.
const (
	discoveryLag  = 2 * time.Second
	discoveryPoll = 50 * time.Millisecond
)

// work is one try at a release, under the context that stops it.
type work struct {
	*Client
	Try
	ctx     context.Context
	history *history
	getter  getter
	kube    *kubeClient
	// keep caches keptByManifest.
	keep map[events.Object]bool
}

func (c *Client) newWork(ctx context.Context, t Try, h *history) *work {
	w := &work{Client: c, Try: t, ctx: ctx, history: h, getter: getter{c.Clients.Stoppable(ctx), c.Clients}}
	w.kube = &kubeClient{Client: kube.New(w.getter), work: w}
	w.kube.Namespace = t.Step.Release.Namespace
	c.learnHistory(h)
	return w
}

// kubeClient is Helm's client, but for this: it waits by watch, stops with the
// try, and deletes nothing that another release owns. The timeouts that Helm
// passes are ignored, as the try has one limit for all its waits.
type kubeClient struct {
	*kube.Client
	work *work
	// failure is the first error that ended the action.
	failure error
}

func (k *kubeClient) fail(err error) error {
	if k.failure == nil {
		k.failure = err
	}
	return err
}

// IsReachable saves a request: the history has just been read.
func (k *kubeClient) IsReachable() error { return nil }

// Build leaves validation to the server, and gives a new kind time to appear.
func (k *kubeClient) Build(manifest io.Reader, _ bool) (kube.ResourceList, error) {
	text, err := io.ReadAll(manifest)
	if err != nil {
		return nil, err
	}
	documents, _ := parse(string(text))
	_ = wait.PollUntilContextTimeout(k.work.ctx, discoveryPoll, discoveryLag, true, func(context.Context) (bool, error) {
		for _, d := range documents {
			if _, err := k.work.Clients.Mapper.RESTMapping(d.GroupVersionKind().GroupKind(), d.GroupVersionKind().Version); err != nil {
				k.work.Clients.Mapper.Reset()
				return false, nil //nolint:nilerr // the build below reports it
			}
		}
		return true, nil
	})
	return k.Client.Build(bytes.NewReader(text), false)
}

// Create marks hooks as the release's own, and replaces one that an earlier
// run left behind, which Helm would stumble over.
func (k *kubeClient) Create(resources kube.ResourceList) (*kube.Result, error) {
	for _, info := range resources {
		obj, ok := info.Object.(*unstructured.Unstructured)
		if !ok || !isHook(obj.GetAnnotations()) || info.Name == "" {
			continue
		}
		annotations := obj.GetAnnotations()
		annotations[hookOfAnnotation] = k.work.Step.Release.String()
		obj.SetAnnotations(annotations)
		if _, err := k.work.remove([]events.Object{k.objectOf(info)}, onlyHooks); err != nil {
			return nil, k.fail(err)
		}
	}
	return k.Client.Create(resources)
}

// Delete is called for hooks alone, by their delete policies.
func (k *kubeClient) Delete(resources kube.ResourceList) (*kube.Result, []error) {
	if err := k.checkOwners(resources); err != nil {
		return nil, []error{err}
	}
	return k.Client.Delete(resources)
}

func (k *kubeClient) checkOwners(resources kube.ResourceList) error {
	for _, info := range resources {
		if info.Name == "" {
			continue
		}
		live, err := k.resourceOf(info).Get(k.work.ctx, info.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			continue
		} else if err != nil {
			return err
		}
		// Releases may share a hook by name: each replaces it in its turn.
		if by := owner(live.GetAnnotations()); by != "" && by != k.work.Step.Release.String() && !isHook(live.GetAnnotations()) {
			return fmt.Errorf("%s now belongs to release %s; take it out of one of the two", k.objectOf(info), by)
		}
	}
	return nil
}

func (k *kubeClient) Wait(resources kube.ResourceList, _ time.Duration) error {
	return k.await(resources, health.Ready)
}

func (k *kubeClient) WaitWithJobs(resources kube.ResourceList, _ time.Duration) error {
	if err := k.await(resources, health.Ready); err != nil {
		return err
	}
	return k.await(resources.Filter(func(info *resource.Info) bool { return info.Mapping.GroupVersionKind.Kind == "Job" }), health.Completed)
}

func (k *kubeClient) WatchUntilReady(resources kube.ResourceList, _ time.Duration) error {
	return k.await(resources, health.Completed)
}

func (k *kubeClient) WaitForDelete(resources kube.ResourceList, _ time.Duration) error {
	return k.await(resources, health.Gone)
}

func (k *kubeClient) await(resources kube.ResourceList, judge health.Judge) error {
	var subjects []health.Subject
	for _, info := range resources {
		subject := health.Subject{Object: k.objectOf(info), Client: k.resourceOf(info)}
		if obj, ok := info.Object.(*unstructured.Unstructured); ok && obj.GetUID() != "" {
			subject.Seen = obj
		}
		subjects = append(subjects, subject)
	}
	if err := health.Wait(k.work.ctx, subjects, judge, k.work.Waiting); err != nil {
		return k.fail(err)
	}
	return nil
}

func (k *kubeClient) objectOf(info *resource.Info) events.Object {
	kind := info.Mapping.GroupVersionKind
	o := events.Object{Group: kind.Group, Kind: kind.Kind, Name: info.Name}
	if info.Namespaced() {
		o.Namespace = info.Namespace
	}
	return o
}

func (k *kubeClient) resourceOf(info *resource.Info) dynamic.ResourceInterface {
	return k.work.Clients.Dynamic.Resource(info.Mapping.Resource).Namespace(k.objectOf(info).Namespace)
}

func kindOf(o events.Object) schema.GroupKind { return schema.GroupKind{Group: o.Group, Kind: o.Kind} }
