package helm

import (
	"context"
	"slices"
	"time"

	"helm.sh/helm/v3/pkg/kube"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/decklog/decklog/daemon/internal/health"
)

// A new kind shows in discovery a moment after its CRD is established.
const (
	discoveryLag  = 2 * time.Second
	discoveryPoll = 50 * time.Millisecond
)

// Wait also waits until discovery shows the kinds that CRDs among the resources
// define, since the next render may ask for them.
func (k *kubeClient) Wait(resources kube.ResourceList, _ time.Duration) error {
	if err := k.await(resources, health.Ready, k.work.Doctor); err != nil {
		return err
	}
	var kinds []schema.GroupVersionKind
	for _, info := range resources {
		if crd, ok := info.Object.(*unstructured.Unstructured); ok && crd.GetKind() == "CustomResourceDefinition" {
			group, _, _ := unstructured.NestedString(crd.Object, "spec", "group")
			kind, _, _ := unstructured.NestedString(crd.Object, "spec", "names", "kind")
			kinds = append(kinds, schema.GroupVersionKind{Group: group, Kind: kind})
		}
	}
	k.awaitKinds(kinds)
	return nil
}

// awaitKinds gives discovery a moment to show some kinds. Whoever needs one
// that does not come will report it.
func (k *kubeClient) awaitKinds(kinds []schema.GroupVersionKind) {
	mapper := k.work.Clients.Mapper
	_ = wait.PollUntilContextTimeout(k.work.ctx, discoveryPoll, discoveryLag, true, func(context.Context) (bool, error) {
		missing := slices.ContainsFunc(kinds, func(kind schema.GroupVersionKind) bool {
			_, err := mapper.RESTMapping(kind.GroupKind(), kind.Version)
			return err != nil
		})
		if missing {
			mapper.Reset()
		}
		return !missing, nil
	})
}

func (k *kubeClient) WaitWithJobs(resources kube.ResourceList, _ time.Duration) error {
	return k.await(resources, health.ReadyWithJobs, k.work.Doctor)
}

func (k *kubeClient) WatchUntilReady(resources kube.ResourceList, _ time.Duration) error {
	return k.await(resources, health.Completed, k.work.Doctor)
}

func (k *kubeClient) WaitForDelete(resources kube.ResourceList, _ time.Duration) error {
	return k.await(resources.Filter(named), health.Gone, nil)
}

func (k *kubeClient) await(resources kube.ResourceList, judge health.Judge, doctor *health.Doctor) error {
	var subjects []health.Subject
	for _, info := range resources {
		subject := health.Subject{Object: k.objectOf(info), Client: k.resourceOf(info), Doctor: doctor}
		if obj, ok := info.Object.(*unstructured.Unstructured); ok && obj.GetUID() != "" {
			subject.Seen = obj
		}
		// A Job counts as ready once it has started, but what is still waited for may need it to succeed.
		if doctor != nil && subject.Group == "batch" && subject.Kind == "Job" {
			subject.Then = health.Completed
		}
		subjects = append(subjects, subject)
	}
	if err := health.Wait(k.work.ctx, subjects, judge, k.work.Waiting); err != nil {
		return k.fail(err)
	}
	return nil
}
