package e2e

import (
	"context"
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/releaseutil"
	"helm.sh/helm/v3/pkg/storage"
	"helm.sh/helm/v3/pkg/storage/driver"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"
)

// helmStorage is Helm's own view of its records.
func (e *env) helmStorage() *storage.Storage {
	return storage.Init(driver.NewSecrets(e.client.CoreV1().Secrets(e.ns)))
}

// releases returns the statuses of each release's revisions, oldest first.
func (e *env) releases() map[string][]string {
	all, err := e.helmStorage().ListReleases()
	require.NoError(e, err)
	releaseutil.SortByRevision(all)
	statuses := map[string][]string{}
	for _, r := range all {
		statuses[r.Name] = append(statuses[r.Name], r.Info.Status.String())
	}
	return statuses
}

// redeployAsHelm adds a deployed revision the way Helm's upgrade does, with the labels inherited.
func (e *env) redeployAsHelm(name string) {
	last, err := e.helmStorage().Last(name)
	require.NoError(e, err)
	last.Version++
	last.SetStatus(release.StatusDeployed, "Upgrade complete")
	require.NoError(e, e.helmStorage().Create(last))
}

func (e *env) lease() *coordinationv1.Lease {
	lease, err := e.client.CoordinationV1().Leases(e.state).Get(e.Context(), "decklog-package-shop", metav1.GetOptions{})
	require.NoError(e, err)
	return lease
}

// secret returns the package secret, or nil.
func (e *env) secret() *corev1.Secret {
	secret, err := e.client.CoreV1().Secrets(e.state).Get(context.Background(), "zarf-package-shop", metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	require.NoError(e, err)
	return secret
}

// recorded reads the package secret as Zarf does, and returns a line for each
// component: its status, then each chart's.
func (e *env) recorded() []string {
	secret := e.secret()
	if secret == nil {
		return nil
	}
	record := decode[struct {
		DeployedComponents []struct {
			Name, Status    string
			InstalledCharts []struct{ Namespace, ChartName, Status string }
		}
	}](e, string(secret.Data["data"]))
	var lines []string
	for _, c := range record.DeployedComponents {
		line := c.Name + " " + c.Status + ":"
		for _, chart := range c.InstalledCharts {
			line += " " + chart.ChartName + "=" + chart.Status
		}
		lines = append(lines, line)
	}
	return lines
}

// awaitPhase waits until the package secret has a phase. It runs no decklog command, which could itself start a
// recovery.
func (e *env) awaitPhase(phase string) {
	e.Helper()
	e.await("the secret to say "+phase, func() bool {
		secret := e.secret()
		return secret == nil && phase == "Removed" || secret != nil && strings.Contains(string(secret.Data["decklog"]), `"phase":"`+phase+`"`)
	})
}

// objects lists what the releases' namespace holds, apart from Kubernetes' own and Helm's records.
func (e *env) objects() []string {
	return slices.DeleteFunc(e.names("deployment.apps", "job.batch", "service", "configmap", "secret", "serviceaccount"), func(name string) bool {
		return name == "configmap/kube-root-ca.crt" || name == "serviceaccount/default" || strings.HasPrefix(name, "secret/sh.helm.")
	})
}

// names lists the objects of some kinds as `kubectl get -o name` would, at a fraction of the cost.
func (e *env) names(kinds ...string) (names []string) {
	for _, kind := range kinds {
		singular, group, _ := strings.Cut(kind, ".")
		resource := schema.GroupVersionResource{Group: group, Version: "v1", Resource: singular + "s"}
		list, err := metadata.NewForConfigOrDie(e.cluster.Config).Resource(resource).Namespace(e.ns).List(context.Background(), metav1.ListOptions{})
		require.NoError(e, err)
		for _, item := range list.Items {
			names = append(names, kind+"/"+item.Name)
		}
	}
	return names
}

// value returns what a [configMap] holds.
func (e *env) value(name string) string {
	stored, err := e.client.CoreV1().ConfigMaps(e.ns).Get(context.Background(), name, metav1.GetOptions{})
	require.NoError(e, err)
	return stored.Data["value"]
}

func (e *env) expectNothingLeft() {
	e.Helper()
	assert.Subset(e, []string{"secret/private-registry", "secret/private-git-server"}, e.objects(), "only pull secrets outlast a removal")
	assert.Empty(e, e.names("pod", "replicaset.apps"))
	assert.Empty(e, e.releases())
	assert.Nil(e, e.secret())
}

// apply creates objects as somebody other than decklog.
func (e *env) apply(manifest string) {
	e.kubectl("apply", "--validate=false", "-f", e.write("applied.yaml", manifest)) // validating would download the schemas
}
