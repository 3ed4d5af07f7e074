package e2e

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/decklog/decklog/events"
)

func TestPlanLargerThanAnEventRunsAndIsRecovered(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	// Each step repeats the defaults, so the plan is twelve times the definition.
	actions := strings.Repeat(note("ran")+", ", 12)
	e.ok("deploy", e.shop(config("one", "1").with(configMap("held", "", held)).withOnRemove(
		"{defaults: {env: [PADDING="+strings.Repeat("x", 50<<10)+"]}, after: ["+actions+"]}")))

	e.start("remove", "shop", "--yes").awaitSaying("held by finalizer").kill()
	e.removeFinalizers("configmap/held")
	e.ok("recover")
	assert.Len(t, e.notes(), 12)
	e.expectNothingLeft()
}

func TestRecordOfZarfsLargerThanAnEventIsReadAndRemoved(t *testing.T) {
	e := newEnv(t)
	var images []string
	for range 10_000 {
		images = append(images, "example.com/"+strings.ToLower(rand.Text()+rand.Text()))
	}
	list, err := json.Marshal(images)
	require.NoError(t, err)
	record := fmt.Sprintf(`{"name": "shop", "cliVersion": "v0.84.0", "generation": 1,
	  "data": {"kind": "ZarfPackageConfig", "metadata": {"name": "shop"}, "components": [
	    {"name": "one", "images": %s, "actions": {"onRemove": {"before": [{"cmd": "echo ran >> notes"}]}}}]},
	  "deployedComponents": [{"name": "one", "status": "Succeeded", "installedCharts": [{"namespace": %q, "chartName": "shop"}]}]}`, list, e.ns)
	require.Greater(t, len(record), 600_000)
	e.helmInstall(e.install("shop", config("one", "1"))[2], nil)
	e.createNamespace(e.state)
	_, err = e.client.CoreV1().Secrets(e.state).Create(t.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: shopSecret, Labels: map[string]string{"package-deploy-info": "shop"}},
		Data:       map[string][]byte{"data": []byte(record)},
	}, metav1.CreateOptions{})
	require.NoError(t, err)

	e.ok("list", "--refresh")
	e.expect(events.PhaseReady, events.ReasonAdopted)
	e.ok("remove", "shop", "--yes")
	assert.Equal(t, []string{"ran"}, e.notes())
	e.expectNothingLeft()
}
