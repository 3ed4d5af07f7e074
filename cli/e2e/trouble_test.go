package e2e

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/events"
)

func statefulSet(name, image string) string {
	return strings.Replace(deployment(name, image), "kind: Deployment", "kind: StatefulSet", 1)
}

func job(name, image string) string {
	return strings.Replace(hookJob(name, image, "", "x"), `annotations: {helm.sh/hook: "", helm.sh/hook-delete-policy: x}`, "", 1)
}

func (e *env) troubles() (all []events.Trouble) {
	for _, found := range payloads[events.TroubleFound](e) {
		all = append(all, found.Trouble)
	}
	return all
}

// Each of these would wait for the timeout of 15 minutes, which is longer than a test may take.
func TestBrokenPodsFailTheChartAndAreNamed(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ objects, image, grace, reason string }{
		"a missing image":         {deployment("one", "$IMAGE"), "web:not-found", "1h", "ErrImagePull"},
		"an invalid name":         {statefulSet("one", "$IMAGE"), "Web:1", "1h", "InvalidImageName"},
		"a hook's missing image":  {hookJob("one", "$IMAGE", "pre-install", "hook-failed"), "web:not-found", "1h", "ErrImagePull"},
		"a hook that has failed":  {hookJob("one", "$IMAGE", "pre-install", "hook-failed"), "web:crash-loop", "0", "Error"},
		"a Job that others await": {job("one", "$IMAGE") + deployment("two", "never-ready"), "web:crash-loop", "1h", "Error"},
		"a bare pod":              {"{apiVersion: v1, kind: Pod, metadata: {name: one-pod}, spec: {containers: [{name: main, image: $IMAGE}]} }", "web:not-found", "1h", "ErrImagePull"},
		"a pull that times out":   {deployment("one", "$IMAGE"), "web:pull-timeout", "1s", "(ErrImagePull|ImagePullBackOff)"},
		"a crash loop":            {deployment("one", "$IMAGE"), "web:crash-loop", "1s", "CrashLoopBackOff"},
		"missing config":          {deployment("one", "$IMAGE"), "web:no-config", "1s", "CreateContainerConfigError"},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			e.awaitDefaultAccount()
			// An image is named even though it is a value, and values are masked.
			chart := component{name: "one", objects: strings.ReplaceAll(c.objects, "$IMAGE", "{{ quote .Values.image }}"), values: "image: " + c.image}
			r := e.exits(1, "deploy", e.shop(chart), "--grace", c.grace)

			named := fmt.Sprintf(`pod %s/one-\S+, container main, image %s: %s`, e.ns, c.image, c.reason)
			assert.Regexp(t, named, r.stderr)
			assert.Regexp(t, named, e.expect(events.PhaseFailed, events.ReasonChartFailed).Message)
			assert.Regexp(t, named, e.failures()[0].Message)
			troubles := e.troubles()
			require.Len(t, troubles, 1)
			assert.Regexp(t, named, troubles[0].String())
		})
	}
}

func TestTroubleThatClearsIsForgotten(t *testing.T) {
	t.Parallel()
	for image, grace := range map[string]string{
		"gated-pull-timeout": "1h", "gated-crash-loop": "1h", "gated-unschedulable": "1ms", "gated-not-found": "0",
	} {
		t.Run(image, func(t *testing.T) {
			e := newEnv(t)
			e.awaitDefaultAccount()
			replicas := strings.Replace(deployment("one", image), "spec:\n", "spec:\n  replicas: 3\n", 1)
			deploy := e.start("deploy", e.shop(component{name: "one", objects: replicas}), "--grace", grace).awaitSaying("pod " + e.ns + "/one-")
			assert.Contains(t, e.ok("status", "shop").stdout, "Trouble:    pod "+e.ns+"/one-")
			e.openGate()
			assert.Contains(t, deploy.exits(0).stderr, "has cleared")
			assert.Len(t, e.troubles(), 1, "the replicas share one report")
			assert.Empty(t, e.failures())
		})
	}
}

func TestTimeoutNamesTheTrouble(t *testing.T) {
	e := newEnv(t)
	deploy := e.start("deploy", e.shop(app("one", "unschedulable"))).awaitSaying("Unschedulable")
	assert.Contains(t, deploy.signal(syscall.SIGINT).exits(130).stderr, "Insufficient cpu")
	assert.Contains(t, e.failures()[0].Message, "Unschedulable: 0/1 nodes are available")
}

func TestPodsThatCannotBeCreatedAreReported(t *testing.T) {
	t.Parallel()
	for name, objects := range map[string]string{
		"Deployment": deployment("one", "ok"), "StatefulSet": statefulSet("one", "ok"), "Job": hookJob("one", "ok", "pre-install", "hook-failed"),
	} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			e.awaitDefaultAccount()
			e.kubectl("create", "quota", "none", "--hard=pods=0")
			e.kubectl("wait", "--for=jsonpath={.status.hard.pods}=0", "quota/none")
			r := e.exits(1, "deploy", e.shop(component{name: "one", objects: objects}), "--grace=1s")
			assert.Regexp(t, "a pod cannot be created for "+name+" "+e.ns+"/one: FailedCreate: .*exceeded quota", r.stdout)
		})
	}
}

func TestLogsAreShownAndNotStored(t *testing.T) {
	e := newEnv(t)
	e.viaProxy().intercept.Store(new(func(w http.ResponseWriter, _ *http.Request, text string) bool {
		asked := hasAll(text, []string{"/log?", "container=main"})
		if asked {
			_, _ = io.WriteString(w, "\x1b[2Jpanic: no database for hunter2hunter2\n")
		}
		return asked
	}))
	chart := app("one", "crash-loop")
	chart.values = "password: hunter2hunter2"
	r := e.exits(1, "deploy", e.shop(chart), "--grace=1ms")
	assert.Contains(t, r.stderr, "| \ufffd[2Jpanic: no database for [redacted]\n")
	assert.NotContains(t, r.stdout+e.export()+string(e.secret().Data["decklog"]), "no database")
}

func TestAFixOverBrokenPodsSucceeds(t *testing.T) {
	t.Parallel()
	for name, workload := range map[string]func(name, image string) string{"Deployment": deployment, "StatefulSet": statefulSet} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			at := func(image string) string { return e.shop(component{name: "one", objects: workload("one", image)}) }
			e.exits(1, "deploy", at("not-found"))
			e.ok("deploy", at("slow"))

			assert.Contains(t, e.exits(1, "deploy", at("not-found")).stdout, "is back at revision 2")
			assert.Equal(t, "slow", e.kubectl("get", name, "one", "-o", "jsonpath={.spec.template.spec.containers[0].image}"))
		})
	}
}

func TestWatchesAreSharedByObjectsAndByCharts(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	e.awaitDefaultAccount()
	var watches, pods atomic.Int32
	e.viaProxy().intercept.Store(new(func(_ http.ResponseWriter, r *http.Request, _ string) bool {
		if r.URL.Query().Has("watch") && strings.Contains(r.URL.Path, "/"+e.ns+"/") {
			watches.Add(1)
			if strings.HasSuffix(r.URL.Path, "/pods") {
				pods.Add(1)
			}
		}
		return false
	}))
	charts := []component{{name: "one"}, {name: "two"}, {name: "three"}}
	for i := range 30 {
		charts[i%3].objects += deployment(fmt.Sprint("web", i), "gated")
	}
	deploy := e.start("deploy", e.shop(charts...), "--parallel=2").awaitSaying("is Running and not ready")
	e.await("the watch on pods", func() bool { return pods.Load() > 0 })
	e.openGate()
	deploy.exits(0)
	assert.LessOrEqual(t, watches.Load(), int32(4), "Deployments, ReplicaSets, pods and Events")

	held := []string{"a", "b", "c"}
	for _, name := range held {
		charts[0].objects += configMap(name, "", "finalizers: [example.com/hold]")
	}
	e.ok("deploy", e.shop(charts...))
	watches.Store(0)
	remove := e.start("remove", "shop", "--yes").awaitSaying("held by finalizer")
	for _, name := range held {
		e.removeFinalizers("configmap/" + name)
	}
	remove.exits(0)
	assert.LessOrEqual(t, watches.Load(), int32(3), "Deployments, and ConfigMaps before and after the wait has grown slow")
}

func TestALoadBalancerIsWaitedFor(t *testing.T) {
	e := newEnv(t)
	deploy := e.start(e.deploying("{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: LoadBalancer, ports: [{port: 80}]} }")...)
	deploy.awaitSaying("its load balancer has no address")
	e.apply(`{apiVersion: v1, kind: Event, metadata: {name: web}, type: Warning, reason: SyncLoadBalancerFailed, message: no quota,
  involvedObject: {kind: Service, namespace: $NS, name: web, uid: ` + e.jsonpath("service/web", "{.metadata.uid}") + "} }")
	deploy.awaitSaying("Service " + e.ns + "/web: SyncLoadBalancerFailed: no quota")
	e.kubectl("patch", "service/web", "--subresource=status", "-p", `{"status":{"loadBalancer":{"ingress":[{"ip":"192.0.2.1"}]}}}`)
	deploy.exits(0)
}

func TestAnObjectThatIsDeletedEndsTheWait(t *testing.T) {
	e := newEnv(t)
	deploy := e.start("deploy", e.shop(app("one", "never-ready"))).awaitSaying("waiting for Deployment")
	e.kubectl("delete", "deployment/one")
	assert.Contains(t, deploy.exits(1).stdout, "Deployment "+e.ns+"/one: it has been deleted")
	assert.Contains(t, e.ok("status", "shop", "--refresh").stdout, "Deployment "+e.ns+"/one (not found)")
}

func TestAWorkloadThatBreaksWhileOthersAreAwaitedIsNotReady(t *testing.T) {
	e := newEnv(t)
	deploy := e.start(e.deploying(deployment("one", "ok") + deployment("two", "gated"))...).awaitSaying("waiting for Deployment")
	e.kubectl("rollout", "status", "deployment/one")
	e.kubectl("set", "image", "deployment/one", "main=not-found")
	assert.Contains(t, deploy.exits(1).stdout, "image not-found: ErrImagePull")
}

func TestACustomResourceMayShapeItsStatusAsItLikes(t *testing.T) {
	e := newEnv(t)
	resource := `{apiVersion: $NS.example.com/v1, kind: Widget, metadata: {name: w}, status: {observedGeneration: "0", conditions: {a: b} } }`
	deploy := e.start("deploy", e.shop(component{name: "one", crds: widgetCRD, objects: resource})).awaitSaying("its controller has not seen generation 1")
	e.kubectl("patch", e.widgets(), "w", "--type=merge", "-p", `{"status":{"observedGeneration":"2"}}`)
	deploy.exits(0)
}
