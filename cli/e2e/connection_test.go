package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/events"
)

// savedAccess lists the files in which the home keeps --kube-* settings.
func (e *env) savedAccess() []string {
	saved, err := filepath.Glob(filepath.Join(e.home, "run", "*.access"))
	require.NoError(e, err)
	return saved
}

// expectNowhereInHome fails if a file of the home holds a secret.
func (e *env) expectNowhereInHome(secret string) {
	require.NoError(e, filepath.WalkDir(e.home, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		assert.False(e, strings.Contains(string(content), secret), path)
		return err
	}))
}

func (e *env) resumedBy() (users []string) {
	for _, resumed := range payloads[events.OperationResumed](e) {
		users = append(users, resumed.Origin.KubernetesUser)
	}
	return users
}

func TestInstallWithNoKubeconfigIsRecoveredAsTheSameUser(t *testing.T) {
	e := newEnv(t)
	e.createNamespace(e.ns)
	e.kubectl("create", "serviceaccount", "ci")
	e.kubectl("create", "clusterrolebinding", e.ns+"-ci", "--clusterrole=cluster-admin", "--serviceaccount="+e.ns+":ci")
	token, server, ca := e.kubectl("create", "token", "ci"), e.cluster.Config.Host, e.write("ca.pem", string(e.cluster.Config.CAData))
	e.sensitive = []string{token}
	bare := e.withVars("KUBECONFIG=" + filepath.Join(e.dir, "none"))
	flags := []string{"--kube-apiserver", server, "--kube-token", token, "--kube-ca-file", ca}

	install := bare.start(slices.Concat(e.install("shop", app("one", "gated")), []string{"--wait"}, flags)...).awaitSaying("waiting for Deployment")
	daemons := e.commandsOnHome()
	require.NotEmpty(t, daemons)
	assert.NotContains(t, strings.Join(daemons, "\n"), token)
	require.NoError(t, os.Rename(ca, ca+".moved"))
	install.kill()
	e.awaitNoDaemon()
	assert.Equal(t, []string{"system:serviceaccount:" + e.ns + ":ci"}, e.resumedBy())
	assert.Equal(t, []string{"failed"}, e.releases()["shop"])
	assert.Empty(t, e.savedAccess())

	helm := bare.withVars("HELM_KUBEAPISERVER="+server, "HELM_KUBETOKEN="+token, "HELM_KUBECAFILE="+ca+".moved")
	helm.expect(events.PhaseFailed, events.ReasonInterrupted)
	assert.Contains(t, bare.ok("ledger", "verify", "--kube-apiserver", server, "--kube-token", token, "--kube-ca-file", ca+".moved").stdout, "(package secrets): agrees")
	record := e.kubectl("get", "secrets", "-n", e.state, "-o", "go-template={{range .items}}{{range .data}}{{base64decode .}}{{end}}{{end}}")
	assert.Contains(t, record, "shop")
	assert.NotContains(t, record, token)
	helm.ok("remove", "shop", "--yes")
	assert.Empty(t, e.releases())
	e.awaitNoDaemon()
	e.expectNowhereInHome(token)
}

func TestImpersonationIsNeverRecoveredAsAnotherUser(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	install := append(e.install("shop", app("one", "gated")), "--wait", "--kube-as-user", "ann")
	assert.Contains(t, e.try(install...).stderr, `User "ann" cannot`)
	assert.Empty(t, e.savedAccess())

	e.start(append(install, "--kube-as-group", "system:masters")...).awaitSaying("waiting for Deployment").kill()
	saved := e.savedAccess()
	require.Len(t, saved, 1)
	require.NoError(t, os.Rename(saved[0], saved[0]+".aside"))
	e.ok("daemon", "--until-idle")
	assert.Contains(t, e.exits(1, "recover").stderr, "It was started with --kube-* settings")
	assert.Empty(t, e.resumedBy())

	require.NoError(t, os.Rename(saved[0]+".aside", saved[0]))
	e.ok("daemon", "--until-idle")
	assert.Equal(t, []string{"ann"}, e.resumedBy())
	assert.Empty(t, e.savedAccess())

	// The daemon's upkeep goes on with its own kubeconfig.
	e.kubectl("delete", "secrets", "--all", "-n", e.state)
	e.daemon()
	e.await("the secret to be restored", func() bool { return e.kubectl("get", "secrets", "-n", e.state, "-o", "name") != "" })
}

func TestCommandsOfAPackageFollowTheConnectionFlags(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	chart := config("one", "1")
	chart.onDeploy = `{before: [{cmd: "kubectl auth whoami -o jsonpath='I am {.status.userInfo.username}'"}]}`
	assert.Contains(t, e.ok("deploy", e.shop(chart), "--kube-as-user", "ann", "--kube-as-group", "system:masters").stderr, "I am ann")
}
