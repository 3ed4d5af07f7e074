package e2e

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/decklog/decklog/cli/internal/sandbox"
	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/events"
)

// editKubeconfig changes the cluster and the user of the machine's kubeconfig.
func (e *env) editKubeconfig(edit func(*api.Cluster, *api.AuthInfo)) {
	config, err := clientcmd.LoadFromFile(e.kubeconfig)
	require.NoError(e, err)
	current := config.Contexts[config.CurrentContext]
	edit(config.Clusters[current.Cluster], config.AuthInfos[current.AuthInfo])
	require.NoError(e, clientcmd.WriteToFile(*config, e.kubeconfig))
}

// logInWith has the administrator's token come from a plugin, which first runs a script.
func (e *env) logInWith(script string) {
	const version = "client.authentication.k8s.io/v1"
	e.editKubeconfig(func(_ *api.Cluster, user *api.AuthInfo) {
		credential := fmt.Sprintf(`{"apiVersion": %q, "kind": "ExecCredential", "status": {"token": %q}}`, version, user.Token)
		*user = api.AuthInfo{Exec: &api.ExecConfig{
			APIVersion: version, InteractiveMode: api.NeverExecInteractiveMode,
			Command: "sh", Args: []string{"-c", script + "; echo '" + credential + "'"},
		}}
	})
}

func TestSlowLoginIsWaitedFor(t *testing.T) {
	e := newEnv(t).hurried().withoutDaemon()
	e.logInWith("sleep 7") // longer than a cluster has to answer, and than the 5 s before the notice
	assert.Contains(t, e.ok("deploy", e.shop(config("one", "1"))).stderr, "waiting for the credential plugin sh")
	e.pointAt(e.cluster)
}

func TestSignalEndsTheWaitForALogin(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	e.lifetime = waitTimeout
	e.logInWith("while kill -0 $PPID 2>/dev/null; do sleep 0.1; done")
	e.start("deploy", e.shop(config("one", "1"))).awaitSaying("waiting for the credential plugin").signal(syscall.SIGTERM).exits(143)
	e.pointAt(e.cluster)
}

func TestOIDCProviderLogsIn(t *testing.T) {
	e := newEnv(t)
	e.createNamespace(e.ns)
	e.kubectl("create", "serviceaccount", "oidc")
	e.kubectl("create", "clusterrolebinding", e.ns+"-oidc", "--clusterrole=cluster-admin", "--serviceaccount="+e.ns+":oidc")
	token := e.kubectl("create", "token", "oidc")
	e.sensitive = []string{token}
	e.editKubeconfig(func(_ *api.Cluster, user *api.AuthInfo) {
		*user = api.AuthInfo{AuthProvider: &api.AuthProviderConfig{
			Name: "oidc", Config: map[string]string{"idp-issuer-url": "https://127.0.0.1:1", "client-id": "decklog", "id-token": token},
		}}
	})
	e.ok("deploy", e.shop(config("one", "1")))
	assert.Equal(t, "system:serviceaccount:"+e.ns+":oidc", payloads[events.OperationStarted](e)[0].Origin.KubernetesUser)
}

// viaOneAddress points the kubeconfig at an address that leads to whichever cluster is stored, or to none.
func (e *env) viaOneAddress() *atomic.Pointer[sandbox.Sandbox] {
	var behind atomic.Pointer[sandbox.Sandbox]
	behind.Store(e.cluster)
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		cluster := behind.Load()
		if cluster == nil {
			http.Error(w, "down", http.StatusBadGateway)
			return
		}
		target, err := url.Parse(cluster.Config.Host)
		assert.NoError(e, err)
		forward := httputil.NewSingleHostReverseProxy(target)
		forward.Transport, err = rest.TransportFor(cluster.Config)
		assert.NoError(e, err)
		forward.ErrorLog = log.New(io.Discard, "", 0)
		r.Header.Del("Authorization")
		forward.ServeHTTP(w, r)
	}))
	e.Cleanup(server.Close)
	e.editKubeconfig(func(cluster *api.Cluster, _ *api.AuthInfo) {
		cluster.Server = server.URL
		cluster.CertificateAuthorityData = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	})
	return &behind
}

func TestRotatedCAIsTheSameCluster(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	behind := e.viaOneAddress()
	e.start("deploy", e.shop(app("one", "gated"))).awaitSaying("waiting for Deployment").kill()
	e.editKubeconfig(func(cluster *api.Cluster, _ *api.AuthInfo) {
		cluster.CertificateAuthorityData = slices.Concat(cluster.CertificateAuthorityData, withCRD.Config.CAData)
	})

	behind.Store(withCRD)
	assert.Contains(t, e.ok("list").stderr, "knows nothing of the cluster")
	assert.Contains(t, e.exits(1, "recover").stderr, "leads to another cluster")

	behind.Store(nil)
	down := e.ok("list")
	assert.Contains(t, down.stdout, "shop")
	assert.Contains(t, down.stderr, "its CA has changed")

	behind.Store(plain)
	assert.NotContains(t, e.ok("status", "shop").stderr, "warning")
	e.ok("recover")
	e.ok("deploy", e.shop(config("one", "2")))
	assert.Len(t, decode[[]view.Summary](e, e.ok("list", "--all-clusters", "-o", "json").stdout), 1)
}

func TestAQueryRunsNoPluginUnasked(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	e.ok("deploy", e.shop(config("one", "1")))
	ran := filepath.Join(e.dir, "ran")
	e.logInWith("touch " + ran)
	assert.Contains(t, e.ok("list").stderr, "was not checked: logging in may need a person")
	assert.NoFileExists(t, ran)
	assert.NotContains(t, e.ok("list", "--check-timeout=1m").stderr, "not checked")
	assert.FileExists(t, ran)
	e.pointAt(e.cluster)
}
