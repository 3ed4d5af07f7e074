package e2e

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/release"
)

func TestValuesOfAnInstallThatHelmGaveUpOn(t *testing.T) {
	db := func(values string) component {
		return component{name: "shop", values: values, objects: "{{ if .Values.persistence }}\n" + claimNamed("data") + "{{ end }}\n" +
			configMap("shop", "{{ .Values.persistence }} {{ .Values.bad }} {{ .Values.size }}")}
	}
	timedOut := func(t *testing.T, values chartutil.Values) *env {
		e := newEnv(t).withStorage().withoutDaemon()
		e.helmInstall(filepath.Join(e.shop(db("")), "shop"), values)
		installed, err := e.helmStorage().Deployed("shop")
		require.NoError(t, err)
		installed.SetStatus(release.StatusFailed, "context deadline exceeded")
		require.NoError(t, e.helmStorage().Update(installed))
		return e
	}
	t.Parallel()

	t.Run("it is ready by now", func(t *testing.T) {
		e := timedOut(t, chartutil.Values{"bad": "no"})
		e.ok("deploy", e.shop(db("size: 2")))
		assert.Equal(t, " no 2", e.value("shop"))
	})
	t.Run("it is not", func(t *testing.T) {
		e := timedOut(t, chartutil.Values{"persistence": true, "bad": "yes"})
		e.kubectl("delete", "configmap", "shop", "-n", e.ns)
		assert.Regexp(t, "PersistentVolumeClaim data.*--reset-values", e.exits(2, "deploy", e.shop(db("size: 2"))).stderr)
		e.ok("deploy", e.shop(db("size: 2")), "--reset-values", "--dry-run")
		e.ok("deploy", e.shop(db("persistence: true")))
		assert.Equal(t, "true  ", e.value("shop"))
	})
}
