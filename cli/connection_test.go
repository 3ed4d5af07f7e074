package cli

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/cli/internal/compat"
	"github.com/decklog/decklog/cli/internal/tree"
	"github.com/decklog/decklog/daemon/cluster"
)

// accessOf returns the access of an install with some flags, in the present environment.
func accessOf(t *testing.T, flags string) cluster.Access {
	t.Helper()
	a := app.New("", io.Discard, io.Discard)
	cmd, _, err := tree.New(a).Find([]string{"install"})
	require.NoError(t, err)
	require.NoError(t, cmd.ParseFlags(strings.Fields(flags)))
	require.NoError(t, a.Prepare(cmd, nil))
	require.NoError(t, a.FollowHelm(compat.ReadHelmEnv(a.Flags, a.Access)))
	return a.Access
}

func TestConnectionFlagsWinOverHelmsVariables(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("env.pem", []byte("env"), 0o600))
	require.NoError(t, os.WriteFile("flag.pem", []byte("flag"), 0o600))
	for name, value := range map[string]string{
		"KUBECONFIG": os.DevNull, "HELM_KUBEAPISERVER": "https://127.0.0.1:1", "HELM_KUBETOKEN": "env", "HELM_KUBEASUSER": "ann",
		"HELM_KUBEASGROUPS": "a,b,", "HELM_KUBECAFILE": "env.pem", "HELM_KUBETLS_SERVER_NAME": "env.test",
		"HELM_KUBEINSECURE_SKIP_TLS_VERIFY": "true", "HELM_QPS": "1.5", "HELM_BURST_LIMIT": "2",
	} {
		t.Setenv(name, value)
	}

	access := accessOf(t, "")
	assert.Equal(t, cluster.Overrides{
		Server: "https://127.0.0.1:1", Token: "env", User: "ann", Groups: []string{"a", "b"}, CA: []byte("env"), TLSServerName: "env.test", InsecureSkipTLSVerify: true,
	}, access.Overrides)
	assert.Equal(t, []float64{1.5, 2}, []float64{access.QPS, float64(access.Burst)})

	access = accessOf(t, `--kube-apiserver https://127.0.0.1:2 --kube-token flag --kube-as-user bob --kube-as-group c --kube-as-group d
		--kube-ca-file flag.pem --kube-tls-server-name= --kube-insecure-skip-tls-verify=false --qps 3 --burst-limit 4`)
	assert.Equal(t, cluster.Overrides{Server: "https://127.0.0.1:2", Token: "flag", User: "bob", Groups: []string{"c", "d"}, CA: []byte("flag")}, access.Overrides)
	assert.Equal(t, []float64{3, 4}, []float64{access.QPS, float64(access.Burst)})
}

func TestRateFlags(t *testing.T) {
	for flags, want := range map[string][2]float64{
		"": {}, "--qps 0.00 --burst-limit 100": {}, "--qps -1": {}, "--burst-limit -1": {}, "--qps 20": {20, 100}, "--burst-limit 300": {5, 300},
	} {
		access := accessOf(t, flags)
		assert.Equal(t, want, [2]float64{access.QPS, float64(access.Burst)}, flags)
	}
}
