package e2e

import (
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSettlingDaemonDownloadsOnlyThePackageSecretThatHasChanged(t *testing.T) {
	runner := newEnv(t).withoutDaemon()
	runner.ok("deploy", runner.shop(config("one", "1")))
	settler := runner.otherMachine().withoutDaemon()
	proxy := settler.viaProxy()
	var downloadsOfAll atomic.Int32
	proxy.intercept.Store(new(func(_ http.ResponseWriter, r *http.Request, _ string) bool {
		if r.URL.Query().Get("labelSelector") == "package-deploy-info" && !strings.Contains(r.Header.Get("Accept"), "PartialObjectMetadata") {
			downloadsOfAll.Add(1)
		}
		return false
	}))
	settler.daemon("--settle")

	const deploys = 4 // each of its three watches may have it list all packages once, as it starts
	for generation := 2; generation < 2+deploys; generation++ {
		runner.ok("deploy", runner.shop(config("one", strings.Repeat("x", generation))))
		settler.await("the daemon to record the deploy", func() bool {
			return strings.Contains(settler.ok("history", "--all-clusters").stdout, "generation "+strconv.Itoa(generation))
		})
	}
	assert.Less(t, int(downloadsOfAll.Load()), deploys)
}
