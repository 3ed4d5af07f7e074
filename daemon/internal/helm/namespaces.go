package helm

import (
	"bytes"
	"context"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"

	"github.com/decklog/decklog/daemon/internal/helm/manifest"
)

// ensureNamespace creates a namespace unless it exists. If the step adopts it, it gets the labels of a new one and keeps its others.
func (a *attempt) ensureNamespace(ctx context.Context, want *corev1.Namespace) error {
	clients := a.client.clients
	err := a.objects.Retry(ctx, func() error { return clients.EnsureNamespace(a.lifetime, want) })
	a.client.ensured.Store(want.Name, err == nil)
	if err != nil || !a.task.AdoptsNamespace(want.Name) {
		return err
	}
	namespaces := clients.Core.CoreV1().Namespaces()
	err = a.objects.Retry(ctx, func() error {
		live, err := namespaces.Get(a.lifetime, want.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		maps.Copy(live.Labels, want.Labels) // the server labels each with its name
		_, err = namespaces.Update(a.lifetime, live, metav1.UpdateOptions{FieldManager: a.task.FieldManager()})
		return err
	})
	if err != nil {
		return fmt.Errorf("adopt namespace %s: %w", want.Name, err)
	}
	return nil
}

// supplyPullSecrets gives the pull secrets to each of the revision's namespaces, new or not.
// As in Zarf they belong to no release, and outlast a removal.
func (v *reviser) supplyPullSecrets(ctx context.Context) error {
	a := v.attempt
	for _, namespace := range v.change.Next.Namespaces {
		name := namespace.Name
		if a.client.supplied.get(name) {
			continue
		}
		for _, secret := range v.airGap.PullSecrets {
			err := a.objects.Retry(ctx, func() error { return a.supply(name, secret) })
			if apierrors.IsForbidden(err) {
				a.Warn(fmt.Sprintf("namespace %s may lack its pull secret %s: %s", name, secret.Name, err))
			} else if err != nil {
				return fmt.Errorf("write the pull secret %s/%s: %w", name, secret.Name, err)
			}
		}
		if v.airGap.NeedsAgent && name == a.history.Name.Namespace {
			a.warnIfAgentIgnores(name)
		}
		a.client.supplied.Store(name, true)
	}
	return nil
}

func (a *attempt) supply(namespace string, want corev1.Secret) error {
	secrets := a.client.clients.Core.CoreV1().Secrets(namespace)
	switch live, err := secrets.Get(a.lifetime, want.Name, metav1.GetOptions{}); {
	case apierrors.IsNotFound(err):
	case err != nil:
		return err
	case maps.EqualFunc(live.Data, want.Data, bytes.Equal):
		return nil
	case live.Labels[manifest.ManagedByLabel] != "zarf" && !a.task.TakesOwnership():
		a.Warn(fmt.Sprintf("the Secret %s/%s is not Zarf's, so it stays as it is; pass --take-ownership to make it the pull secret", namespace, want.Name))
		return nil
	}
	if err := a.try.Proceed(); err != nil {
		return err
	}
	applied := applycorev1.Secret(want.Name, namespace).WithLabels(map[string]string{manifest.ManagedByLabel: "zarf"}).WithType(want.Type).WithData(want.Data)
	_, err := secrets.Apply(a.lifetime, applied, metav1.ApplyOptions{FieldManager: a.task.FieldManager(), Force: true})
	return err
}

// warnIfAgentIgnores says why a namespace's pods will not find their images. `zarf init` labels all the namespaces that it finds so.
func (a *attempt) warnIfAgentIgnores(namespace string) {
	live, err := a.client.clients.Core.CoreV1().Namespaces().Get(a.lifetime, namespace, metav1.GetOptions{})
	if label := live.GetLabels()[manifest.AgentLabel]; err == nil && (label == "ignore" || label == "skip") {
		a.Warn(fmt.Sprintf("namespace %s has the label %s=%s, so Zarf's agent does not send its pods to the cluster's registry; "+
			"if they need that, run `kubectl label namespace %[1]s %[2]s=mutate --overwrite`", namespace, manifest.AgentLabel, label))
	}
}
