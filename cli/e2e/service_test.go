package e2e

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/events"
)

// get returns the status and the body of one of a daemon's routes.
func (p *process) get(route string) string {
	address := regexp.MustCompile(`msg=listening address=(\S+)`).FindStringSubmatch(p.stderr.String())[1]
	response, err := http.Get("http://" + address + route)
	require.NoError(p.e, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(p.e, err)
	return fmt.Sprintf("%d %s", response.StatusCode, body)
}

func (p *process) awaitMetrics(lines ...string) {
	p.e.Helper()
	p.e.await("the metrics "+strings.Join(lines, ", "), func() bool { return hasAll(p.get("/metrics"), lines) })
}

func TestDaemonServesHealthAndMetrics(t *testing.T) {
	e, n := newFleet(t)
	assert.Contains(t, e.exits(2, "daemon", "--listen", "127.0.0.1:port").stderr, "--listen")
	service := e.daemon("--listen", "127.0.0.1:0")
	assert.Equal(t, []string{"200 ok\n", "200 ok\n"}, []string{service.get("/healthz"), service.get("/readyz")})

	deploy := e.start("deploy", e.shop(app("one", "gated"))).awaitSaying("waiting for Deployment")
	service.awaitMetrics("decklog_operations_open 1\n", `package="shop",phase="Deploying"`, "decklog_mirror_lag_events 0\n")
	n.server.Stop()
	deploy.kill()
	service.awaitSaying("SecretProjected")
	service.awaitMetrics("decklog_operations_open 0\n", "decklog_operations_resumed_total 1\n", `phase="Failed",reason="Interrupted"`,
		fmt.Sprintf("decklog_ledger_events %d\n", len(e.history())), fmt.Sprintf("decklog_mirror_lag_events %d\n", e.status().Mirror.Events))
	assert.NotZero(t, e.status().Mirror.Events)
	assert.Equal(t, "200 ok\n", service.get("/readyz"), "it is ready without NATS")
}

func TestClusterThatHangsHoldsUpNoOther(t *testing.T) {
	e := newEnv(t).hurried().withoutDaemon()
	broken := *e
	broken.kubeconfig, broken.state = e.kubeconfig+".broken", e.state+"-broken"
	p := broken.viaProxy()
	broken.start("deploy", e.source("blog", app("blog", "gated"))).awaitSaying("waiting for Deployment").kill()
	p.hang()

	service := e.daemon("--listen", "127.0.0.1:0")
	e.start("deploy", e.shop(app("one", "gated"))).awaitSaying("waiting for Deployment").kill()
	e.awaitPhase("Failed")
	e.await("the secret to be on record", func() bool { return len(payloads[events.SecretProjected](e)) == 1 })
	e.kubectl("delete", "-n", e.state, "secret/zarf-package-shop")
	service.awaitMetrics("decklog_secrets_restored_total 1\n", "decklog_operations_open 1\n", "decklog_recoveries_blocked 1\n")

	p.reset()
	service.awaitMetrics("decklog_operations_open 0\n", "decklog_recoveries_blocked 0\n")
}

func TestDaemonWatchesAgainAfterRepeatedNotFound(t *testing.T) {
	e := newEnv(t).hurried().withoutDaemon()
	p := e.viaProxy()
	e.ok("deploy", e.shop(config("one", "1")))
	var latest atomic.Int64
	p.intercept.Store(new(func(w http.ResponseWriter, r *http.Request, _ string) bool {
		latest.Store(time.Now().UnixNano())
		http.NotFound(w, r)
		return true
	}))
	service := e.daemon("--listen", "127.0.0.1:0")
	began := time.Now()
	e.await("the daemon to have been refused for a while", func() bool { return time.Unix(0, latest.Load()).Sub(began) > e.scaled(8*time.Second) })
	service.awaitMetrics("decklog_watches_failing 3\n") // on the secrets, the CRD and the Packages

	p.reset()
	e.kubectl("delete", "-n", e.state, "secret/zarf-package-shop")
	service.awaitMetrics("decklog_secrets_restored_total 1\n", "decklog_watches_failing 0\n")
}

func TestDaemonWaitsForTheClusterOfItsCRD(t *testing.T) {
	e := newCRDEnv(t).withoutDaemon()
	e.otherMachine().ok("deploy", e.shop(config("one", "1")), "--no-daemon")
	p := e.viaProxy()
	p.refuse(http.StatusServiceUnavailable)
	service := e.daemon("--crd", "--listen", "127.0.0.1:0")
	assert.Regexp(t, "^503 .*CRD", service.get("/readyz"))

	p.reset()
	e.await("the daemon to be ready", func() bool { return service.get("/readyz") == "200 ok\n" })
	e.deletePackage()
	e.awaitPhase("Removed")
}
