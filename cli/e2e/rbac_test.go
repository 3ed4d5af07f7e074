package e2e

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/events"
)

// asDeployer applies the lines of the documented RBAC rules for which keep is true, and switches the kubeconfig
// to their service account.
func (e *env) asDeployer(keep func(line string) bool) {
	documented, err := os.ReadFile("../../docs/examples/rbac.yaml")
	require.NoError(e, err)
	lines := slices.DeleteFunc(slices.Collect(strings.Lines(string(documented))), func(line string) bool { return !keep(line) })
	e.createNamespace(e.ns)
	e.createNamespace(e.state)
	rules := strings.NewReplacer("namespace: shop", "namespace: "+e.ns, "namespace: zarf", "namespace: "+e.state).Replace(strings.Join(lines, ""))
	e.kubectl("apply", "--namespace=", "-f", e.write("rbac.yaml", rules))
	require.NoError(e, e.cluster.WriteKubeconfig(e.kubeconfig, e.kubectl("create", "token", "deployer")))
}

func TestDocumentedPermissionsSuffice(t *testing.T) {
	e := newEnv(t)
	e.asDeployer(func(string) bool { return true })
	assert.NotContains(t, e.ok("deploy", e.shop(database("1"), app("web", "one"))).stderr, "warning")
	started := payloads[events.OperationStarted](e)[0]
	assert.Equal(t, "system:serviceaccount:"+e.ns+":deployer", started.Origin.KubernetesUser)
	assert.Empty(t, started.Target.UID, "the account sees nothing at cluster scope")

	assert.Contains(t, e.ok("deploy", e.shop(database("1"), app("web", "one"))).stdout, "unchanged.")
	assert.Contains(t, e.exits(1, "deploy", e.shop(database("2"), app("web", "not-found"))).stdout, "ErrImagePull")
	e.start("deploy", e.shop(database("2"), app("web", "gated"))).awaitSaying("waiting for Deployment").kill()
	e.awaitPhase("Failed")
	e.ok("rollback", "shop", "--yes")
	e.ok("rebuild", "--check")
	e.ok("remove", "shop", "--yes")
	assert.Equal(t, []string{"serviceaccount/deployer"}, e.objects())
}

func TestOptionalPermissionsAreOptional(t *testing.T) {
	e := newEnv(t)
	e.asDeployer(func(line string) bool {
		return !strings.Contains(line, "events") && !strings.Contains(line, "pods") && !strings.Contains(line, "packages")
	})
	e.ok("deploy", e.shop(database("1"), app("web", "slow")))
	e.ok("remove", "shop", "--yes")
	assert.Equal(t, []string{"serviceaccount/deployer"}, e.objects())
}

// reader returns a new machine whose user may only read the test's namespaces.
func (e *env) reader() *env {
	e.kubectl("create", "serviceaccount", "reader")
	for _, namespace := range []string{e.ns, e.state} {
		e.kubectl("create", "role", "reader", "-n", namespace, "--verb=get,list,watch", "--resource=*.*")
		e.kubectl("create", "rolebinding", "reader", "-n", namespace, "--role=reader", "--serviceaccount="+e.ns+":reader")
	}
	reader := e.otherMachine()
	require.NoError(e, e.cluster.WriteKubeconfig(reader.kubeconfig, e.kubectl("create", "token", "reader")))
	return reader
}
