package e2e

import (
	"flag"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
)

var nodeHelms = flag.String("node.helms", "", "Helm 3 and Helm 4, with a comma between, to check the peers' verdicts too")

// verdict is how a wait ends.
type verdict string

const (
	ready verdict = "ready"
	fails verdict = "fails"
	// waits is the verdict of one that only its timeout ends.
	waits verdict = "waits"
)

// readinessCase is a row of the table in docs/reference/readiness.md.
type readinessCase struct {
	// before, if any, is installed first, and has the verdict beforeIs or else is ready.
	before, objects string
	beforeIs        verdict
	flags           []string
	// says is a part of what decklog prints.
	is   verdict
	says string
	// peers are the verdicts of Helm 3, Helm 4 and, where it knows the kind, `kubectl rollout status`.
	peers string
}

func readinessCases() map[string]readinessCase {
	const (
		onDelete  = "updateStrategy: {type: OnDelete}"
		recreate  = "strategy: {type: Recreate}"
		partition = "replicas: 2, updateStrategy: {rollingUpdate: {partition: 1} }"
		balancer  = "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: LoadBalancer, loadBalancerClass: example.com/none, ports: [{port: 80}], "
		lateClass = "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: $NS}, provisioner: example.com/none, volumeBindingMode: WaitForFirstConsumer}\n"
	)
	well, changed, noImage := pod{}, pod{script: "true; " + idle}, pod{image: missingImage}
	failing, forJobs := pod{script: "exit 3", container: onceFixed}, []string{"--wait-for-jobs"}
	failingOnce := pod{script: failing.script, container: failing.container, spec: runsOnce}
	return map[string]readinessCase{
		"failed Pod":    {objects: failingOnce.in("Pod"), is: fails, says: "exit code 3", peers: "waits ready"},
		"completed Pod": {objects: pod{script: "true", container: onceFixed, spec: runsOnce}.in("Pod"), is: ready, peers: "waits ready"},

		"Deployment, Recreate":        {before: well.in("Deployment", recreate), objects: changed.in("Deployment", recreate), is: ready, peers: "ready ready ready"},
		"Deployment, no image":        {objects: noImage.in("Deployment"), is: fails, says: "not found", peers: "waits waits waits"},
		"Deployment, no replicas":     {objects: noImage.in("Deployment", "replicas: 0"), is: ready, peers: "ready ready ready"},
		"Deployment, all may be down": {objects: noImage.in("Deployment", "strategy: {rollingUpdate: {maxUnavailable: 1} }"), is: fails, says: "not found", peers: "ready waits waits"},
		"Deployment, paused":          {before: well.in("Deployment"), objects: changed.in("Deployment", "paused: true"), is: ready, says: "is paused", peers: "ready ready waits"},
		"Deployment, past deadline":   {objects: pod{container: onceFixed}.in("Deployment", "progressDeadlineSeconds: 1"), is: waits, says: "Progress deadline exceeded", peers: "waits fails fails"},

		"StatefulSet, partition":               {before: well.in("StatefulSet", partition), objects: changed.in("StatefulSet", partition), is: ready, peers: "ready ready ready"},
		"StatefulSet, OnDelete":                {before: well.in("StatefulSet", onDelete), objects: changed.in("StatefulSet", onDelete), is: ready, says: "1 of its 1 pods keep an earlier revision", peers: "ready ready fails"},
		"StatefulSet, OnDelete, no image":      {objects: noImage.in("StatefulSet", onDelete), is: fails, says: "not found", peers: "ready ready fails"},
		"StatefulSet, OnDelete, old is broken": {before: noImage.in("StatefulSet", onDelete), beforeIs: fails, objects: well.in("StatefulSet", onDelete), is: ready, says: "until you delete them", peers: "ready ready fails"},

		"DaemonSet":                     {before: well.in("DaemonSet"), objects: changed.in("DaemonSet"), is: ready, peers: "ready ready ready"},
		"DaemonSet, no image":           {objects: noImage.in("DaemonSet"), is: fails, says: "not found", peers: "ready waits waits"},
		"DaemonSet, no node":            {objects: pod{spec: "nodeSelector: {example.com/none: none}"}.in("DaemonSet"), is: ready, peers: "ready ready ready"},
		"DaemonSet, OnDelete":           {before: well.in("DaemonSet", onDelete), objects: changed.in("DaemonSet", onDelete), is: ready, says: "updates OnDelete", peers: "ready waits fails"},
		"DaemonSet, OnDelete, no image": {objects: noImage.in("DaemonSet", onDelete), is: fails, says: "not found", peers: "ready waits fails"},

		"ReplicaSet, no image":            {objects: noImage.in("ReplicaSet"), is: fails, says: "not found", peers: "waits waits"},
		"ReplicationController":           {objects: well.in("ReplicationController"), is: ready, peers: "ready ready"},
		"ReplicationController, no image": {objects: noImage.in("ReplicationController"), is: fails, says: "not found", peers: "waits ready"},

		"Job, running":         {objects: well.in("Job"), is: ready, peers: "ready ready"},
		"Job, suspended":       {objects: well.in("Job", "suspend: true"), flags: forJobs, is: ready, peers: "waits waits"},
		"Job, failed":          {objects: failing.in("Job", "backoffLimit: 0"), flags: forJobs, is: fails, says: "exit code 3", peers: "waits fails"},
		"Job, expired":         {objects: pod{script: "true"}.in("Job", "ttlSecondsAfterFinished: 0"), flags: forJobs, is: ready, peers: "fails ready"},
		"Job, failed, expired": {objects: failing.in("Job", "backoffLimit: 0, ttlSecondsAfterFinished: 0"), flags: forJobs, is: fails, says: "BackoffLimitExceeded", peers: "fails fails"},

		"LoadBalancer":              {objects: balancer + "} }", is: waits, says: "its load balancer has no address", peers: "waits ready"},
		"LoadBalancer, external IP": {objects: balancer + "externalIPs: [192.0.2.1]} }", is: ready, peers: "ready ready"},

		"claim, no volume":      {objects: claimOfClass(`""`), is: waits, says: "FailedBinding: no persistent volumes", peers: "waits waits"},
		"claim, no class":       {objects: claimOfClass("none"), flags: []string{"--grace=1ms"}, is: fails, says: `ProvisioningFailed: storageclass.storage.k8s.io "none" not found`, peers: "waits waits"},
		"claim, first consumer": {objects: lateClass + claimOfClass("$NS"), is: ready, peers: "waits waits"},
	}
}

func claimOfClass(class string) string {
	return "---\n{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: " + claimSpec(class) + " }\n"
}

func claimSpec(class string) string {
	return "{storageClassName: " + class + ", accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi} } }"
}

func TestNodeReadiness(t *testing.T) {
	t.Parallel()
	for name, c := range readinessCases() {
		t.Run(name, func(t *testing.T) {
			e := onNode(t)
			e.Cleanup(e.deleteClass)
			install := func(objects string) []string {
				return e.installFiles(map[string]string{"templates/objects.yaml": objects}, append(c.flags, "--wait")...)
			}
			exitCodes := map[verdict]int{ready: 0, fails: 1, waits: 1}
			if c.before != "" {
				e.exits(exitCodes[c.beforeIs], install(c.before)...)
			}
			if c.is == waits {
				e.interruptAt(install(c.objects), c.says)
				return
			}
			r := e.exits(exitCodes[c.is], install(c.objects)...)
			assert.Contains(t, r.stderr+r.stdout, c.says)
			assert.NotContains(t, r.stdout, "timed out")
			if c.is == ready && !strings.Contains(c.objects, "ttlSeconds") {
				assert.Contains(t, e.ok(install(c.objects)...).stdout, "unchanged.")
			}
		})
	}
}

// deleteClass deletes the StorageClass that is named after the namespace, if there is one.
func (e *env) deleteClass() { e.kubectl("delete", "storageclass", e.ns, "--ignore-not-found") }

// A peer that only waits cannot be told from a slow one, so this needs a machine with nothing else to do.
func TestNodePeersReadiness(t *testing.T) {
	needs(t, *nodeHelms != "", "-node.helms")
	const timeout = "--timeout=40s"
	verdictOf := func(r result) verdict {
		switch {
		case r.code == 0:
			return ready
		case strings.Contains(r.stderr, "context deadline exceeded"), strings.Contains(r.stderr, "timed out"):
			return waits
		}
		return fails
	}
	for name, c := range readinessCases() {
		for i, want := range strings.Fields(c.peers) {
			t.Run(name+"/"+[]string{"helm3", "helm4", "kubectl"}[i], func(t *testing.T) {
				e := onNode(t)
				e.Cleanup(e.deleteClass)
				helm := func(objects string, flags ...string) result {
					e.installFiles(map[string]string{"templates/objects.yaml": objects})
					return e.spawn(strings.Split(*nodeHelms, ",")[i%2], append([]string{"upgrade", "--install", "shop", "./chart", "-n", e.ns, timeout}, flags...)...).wait()
				}
				if c.before != "" {
					helm(c.before)
					e.awaitContainer("has got as far as it will", func(s corev1.ContainerStatus) bool { return s.Ready || c.beforeIs == fails })
				}
				var r result
				if i < 2 {
					r = helm(c.objects, append(slices.DeleteFunc(slices.Clone(c.flags), func(flag string) bool { return strings.HasPrefix(flag, "--grace") }), "--wait")...)
				} else {
					helm(c.objects)
					kind, _, _ := strings.Cut(name, ",")
					r = e.spawn(filepath.Join(e.cluster.Bin, "kubectl"), "rollout", "status", kind+"/web", "-n", e.ns, timeout).wait()
				}
				assert.Equal(t, verdict(want), verdictOf(r), r.stderr)
			})
		}
	}
}
