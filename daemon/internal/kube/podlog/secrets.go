package podlog

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/parallel"
	"github.com/decklog/decklog/daemon/internal/redact"
)

const secretsAtOnce = 4

// masker returns what masks the lines of one of a pod's logs. It knows the package's secrets and those that the
// pod is given. The latter go into a redactor of their own, so that what is recorded does not depend on which logs were shown.
func (v *Viewer) masker(ctx context.Context, pod *corev1.Pod) (func(string) string, error) {
	if err := v.CannotMask(); err != nil {
		return nil, err
	}
	given := new(redact.Redactor)
	for _, c := range containersOf(pod) {
		for _, variable := range c.Env {
			given.AddEnv([]string{variable.Name + "=" + variable.Value})
		}
	}
	required := secretsOf(pod)
	err := parallel.Each(secretsAtOnce, slices.Sorted(maps.Keys(required)), func(_ int, name string) error {
		secret, err := v.readSecret(ctx, pod.Namespace, name)
		switch {
		case apierrors.IsNotFound(err) && !required[name]:
			return nil
		case err != nil:
			return fmt.Errorf("it may show the Secret %s/%s, which %s", pod.Namespace, name, whyUnread(err))
		}
		for _, value := range secret.Data {
			given.AddFile(string(value))
		}
		return nil
	})
	return v.Redactor.Lines(given), err
}

// readSecret takes either of the rights to get and to list Secrets, since a role for Helm's records needs only the second.
func (v *Viewer) readSecret(ctx context.Context, namespace, name string) (secret *corev1.Secret, err error) {
	secrets := v.Client.Secrets(namespace)
	err = cluster.Retry(ctx, func() error {
		if secret, err = secrets.Get(ctx, name, metav1.GetOptions{}); !apierrors.IsForbidden(err) {
			return err
		}
		list, err := secrets.List(ctx, metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("metadata.name", name).String()})
		switch {
		case err != nil:
			return err
		case len(list.Items) == 0:
			return apierrors.NewNotFound(corev1.Resource("secrets"), name)
		}
		secret = &list.Items[0]
		return nil
	})
	return secret, err
}

func whyUnread(err error) string {
	switch {
	case apierrors.IsForbidden(err):
		return "you may not read"
	case apierrors.IsNotFound(err):
		return "no longer exists"
	}
	return "cannot be read: " + err.Error()
}

// secretsOf names the Secrets that a pod's containers are given, each with whether the pod needs it to start.
// One container's count for all, since an init container often writes a password into a file for the others.
func secretsOf(pod *corev1.Pod) (required map[string]bool) {
	required = map[string]bool{}
	add := func(name string, optional *bool) { required[name] = required[name] || optional == nil || !*optional }
	for _, c := range containersOf(pod) {
		for _, variable := range c.Env {
			if from := variable.ValueFrom; from != nil && from.SecretKeyRef != nil {
				add(from.SecretKeyRef.Name, from.SecretKeyRef.Optional)
			}
		}
		for _, from := range c.EnvFrom {
			if from.SecretRef != nil {
				add(from.SecretRef.Name, from.SecretRef.Optional)
			}
		}
	}
	for _, volume := range pod.Spec.Volumes {
		if volume.Secret != nil {
			add(volume.Secret.SecretName, volume.Secret.Optional)
		}
		if volume.Projected == nil {
			continue
		}
		for _, source := range volume.Projected.Sources {
			if source.Secret != nil {
				add(source.Secret.Name, source.Secret.Optional)
			}
		}
	}
	return required
}

func containersOf(pod *corev1.Pod) []corev1.Container {
	return slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers)
}
