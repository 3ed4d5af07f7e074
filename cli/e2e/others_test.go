package e2e

import (
	"maps"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// These are the cases of sharing an object with others that TestGeneratedUpgrades does not draw.

func TestRollbackLeavesAClaimThatHasGrown(t *testing.T) {
	byEachMethod(t, func(e *env, _ bool, install func(int, string, ...string) string) {
		e.apply("{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: $NS}, provisioner: example.com/none, allowVolumeExpansion: true}")
		e.apply(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: $NS},
  spec: {storageClassName: $NS, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /none} } }`)
		chart := func(size string) string {
			return configMap("size", size) + `---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data},
  spec: {storageClassName: $NS, volumeName: '', accessModes: [ReadWriteOnce], resources: {requests: {storage: ` + size + `} } } }`
		}
		state := func() string {
			return e.value("size") + " " + e.jsonpath("pvc/data", "{.spec.resources.requests.storage}")
		}
		install(0, chart("1Gi"))
		e.await("the claim to be bound", func() bool { return e.jsonpath("pvc/data", "{.status.phase}") == "Bound" })
		install(0, chart("2Gi"))
		assert.Equal(e, "2Gi 2Gi", state())

		const note = "stays at 2Gi and does not go back to 1Gi, since a claim cannot shrink"
		preview := e.ok("rollback", "shop", "--dry-run")
		assert.Contains(e, preview.stdout+preview.stderr, note)
		assert.Contains(e, e.job().ok("rollback", "shop", "--yes").stderr, note)
		assert.Equal(e, "1Gi 2Gi", state())
		assert.Empty(e, e.drift())
		assert.Contains(e, install(0, chart("1Gi"), "--debug"), "unchanged at revision 3")
	})
}

func TestReplicasPassToAnAutoscalerAndBack(t *testing.T) {
	byEachMethod(t, func(e *env, _ bool, install func(int, string, ...string) string) {
		const autoscaler = `---
{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web},
  spec: {maxReplicas: 9, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web} } }`
		web := func(replicas string) string {
			return strings.Replace(deployment("web", "ok"), "spec:\n", "spec:\n  paused: true\n  replicas: "+replicas+"\n", 1)
		}
		replicas := func() string { return e.jsonpath("deployment/web", "{.spec.replicas}") }
		install(0, web("3"))
		for _, value := range []string{"1", "2"} {
			install(0, configMap("c", value)+web("")+autoscaler)
			assert.Equal(e, "3", replicas(), "the workload does not fall to one pod")
		}
		e.kubectl("scale", "deployment/web", "--replicas=5")
		install(0, web("2")+autoscaler, "--force-conflicts")
		assert.Equal(e, "5", replicas())
		install(0, web("2"))
		assert.Equal(e, "2", replicas())
	})
}

func TestAnIgnoredFieldIsLeftOnceItIsEdited(t *testing.T) {
	byEachMethod(t, func(e *env, _ bool, install func(int, string, ...string) string) {
		chart := func(value string) string {
			return configMap("shop", value, "annotations: {decklog.dev/ignore-drift: data.value}") + configMap("other", value)
		}
		install(0, chart("1"))
		install(0, chart("2"))
		assert.Equal(e, "2", e.value("shop"))
		e.edit("shop", "edited")
		assert.Contains(e, install(0, chart("2"), "--debug"), "unchanged at revision 2")
		assert.Contains(e, install(0, chart("3"), "--force-conflicts"), "data.value keeps the value that kubectl-patch gave it")
		assert.Equal(e, "edited 3", e.value("shop")+" "+e.value("other"))
		install(0, configMap("shop", "3"))
		assert.Equal(e, "3", e.value("shop"))
	})
}

func TestSecretLosesRevokedKeysAndKeepsWhatTheInstallMadeUp(t *testing.T) {
	byEachMethod(t, func(e *env, _ bool, install func(int, string, ...string) string) {
		chart := func(keys string) string {
			const once = `{{ if .Release.IsInstall }}password: x{{ randAlpha 9 }},{{ end }} {{ if not (lookup "v1" "Secret" "$NS" "db") }}salt: x{{ randAlpha 9 }},{{ end }} `
			return "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: { " + once + keys + "} }"
		}
		keys := func() []string {
			return slices.Sorted(maps.Keys(decode[map[string]string](e, e.jsonpath("secret/db", "{.data}"))))
		}
		install(0, chart("user: a, revoked: b"))
		password := e.jsonpath("secret/db", "{.data.password}")
		assert.Contains(e, install(0, chart("user: a"), "--diff"), "data.revoked")
		install(0, chart("user: a"))
		assert.Equal(e, []string{"password", "salt", "user"}, keys())
		assert.Empty(e, e.drift())
		install(0, chart("user: b"))
		e.ok("rollback", "shop", "--yes", "--to=1")
		e.ok("rollback", "shop", "--yes", "--to=3")
		install(0, chart(""))
		assert.Equal(e, password, e.jsonpath("secret/db", "{.data.password}"))
	})
}

func TestKeyOfAFailedDeployGoesHoweverOftenItComes(t *testing.T) {
	byEachMethod(t, func(e *env, _ bool, install func(int, string, ...string) string) {
		chart := func(keys, image string) string {
			const once = "{{ if .Release.IsInstall }}password: once,{{ end }} "
			return deployment("web", image) + "---\n{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: { " + once + keys + " } }"
		}
		install(0, chart("user: a, token: b", "ok"), "--wait")
		install(0, chart("user: a", "ok"), "--wait")
		for range 2 {
			install(1, chart("user: a, token: b", "not-found"), "--atomic", "--grace=1ms")
			assert.JSONEq(e, `{"user": "YQ==", "password": "b25jZQ=="}`, e.jsonpath("secret/db", "{.data}"))
		}
	})
}

func TestRotatedPasswordOutlastsAnUndo(t *testing.T) {
	byEachMethod(t, func(e *env, _ bool, install func(int, string, ...string) string) {
		chart := func(image string) string {
			const password = `{{ dig "data" "password" "Zmlyc3Q=" (lookup "v1" "Secret" "$NS" "db") }}`
			return deployment("web", image) + "---\n{apiVersion: v1, kind: Secret, metadata: {name: db}, data: {password: " + password + " } }"
		}
		state := func() string {
			return e.jsonpath("deployment/web", "{.spec.template.spec.containers[0].image}") + " " + e.jsonpath("secret/db", "{.data.password}")
		}
		install(0, chart("one"), "--wait")
		e.patch("secret/db", `{"data": {"password": "bmV3"}}`)
		said := install(1, chart("not-found"), "--atomic", "--grace=1ms", "--force-conflicts")
		assert.Contains(e, said, "data.password keeps the value that kubectl-patch gave it")
		assert.Equal(e, "one bmV3", state())

		install(0, chart("two"), "--wait")
		e.job().ok("rollback", "shop", "--yes")
		assert.Equal(e, "one bmV3", state())
		e.ok("rollback", "shop", "--yes", "--to=1", "--force-conflicts")
		assert.Equal(e, "one Zmlyc3Q=", state())
	})
}

func TestDeployOverwritesARotatedPasswordOnlyIfForced(t *testing.T) {
	byEachMethod(t, func(e *env, _ bool, install func(int, string, ...string) string) {
		const chart = "---\n{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: first} }"
		rotated := e.write("rotated.yaml", strings.Replace(chart, "first", "new", 1))
		install(0, chart)
		for _, rotate := range [][]string{{"patch", "secret/db", "--patch-file", rotated}, {"apply", "--server-side", "--force-conflicts", "-f", rotated}} {
			e.kubectl(rotate...)
			for _, flags := range [][]string{{"--dry-run"}, {"--atomic"}, nil} {
				assert.Regexp(e, `conflict with "kubectl[a-z-]*": data.password`, install(1, chart, flags...))
				assert.Equal(e, "bmV3", e.jsonpath("secret/db", "{.data.password}"))
			}
			install(0, chart, "--force-conflicts")
			assert.Equal(e, "Zmlyc3Q=", e.jsonpath("secret/db", "{.data.password}"))
		}
		install(0, strings.Replace(chart, "first", "second", 1))
	})
}

func TestRevertLeavesAnEditThatTheFailedDeployAgreedWith(t *testing.T) {
	e := newEnv(t)
	e.ok("deploy", e.shop(app("one", "first")))
	e.edit("one", "not-found")
	assert.Contains(t, e.exits(1, "deploy", e.shop(app("one", "not-found")), "--grace=1ms").stderr, `conflict with "kubectl-patch": data.value`)
	assert.Equal(t, "not-found", e.value("one"))
	assert.Equal(t, "first", e.jsonpath("deployment/one", "{.spec.template.spec.containers[0].image}"))
}

func TestPasswordThatWasMadeUpOnceOutlastsAnApplyByHelm(t *testing.T) {
	e := newEnv(t)
	secret := func(keys string) string {
		return "---\n{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: { " + keys + " } }"
	}
	for _, user := range []string{"a", "b"} {
		e.ok(e.install("shop", component{name: "shop", objects: secret("user: " + user + ", {{ if .Release.IsInstall }}password: once{{ end }}")})...)
	}
	e.kubectl("apply", "--server-side", "--field-manager=helm", "-f", e.write("secret.yaml", secret("user: c")))
	assert.JSONEq(t, `{"user": "Yw==", "password": "b25jZQ=="}`, e.jsonpath("secret/db", "{.data}"))
}

func TestKeyThatHelmHasLeftInASecretGoes(t *testing.T) {
	e := newEnv(t)
	chart := func(keys string) component {
		return component{name: "shop", objects: "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {" + keys + "} }"}
	}
	e.ok(e.install("shop", chart("user: a, revoked: b"), "--server-side=false")...)
	require.NoError(t, e.tryHelmUpgrade("shop", chart("user: a")))
	e.patch("secret/db", `{"data": {"added": "Yw=="}}`)
	require.JSONEq(t, `{"user": "YQ==", "revoked": "Yg==", "added": "Yw=="}`, e.jsonpath("secret/db", "{.data}"))

	e.ok(e.install("shop", chart("user: a"))...)
	assert.JSONEq(t, `{"user": "YQ==", "added": "Yw=="}`, e.jsonpath("secret/db", "{.data}"))
}

func TestCustomResourceWithItsOwnKeysAndReplicas(t *testing.T) {
	byEachMethod(t, func(e *env, _ bool, install func(int, string, ...string) string) {
		e.apply(strings.Replace(widgetCRD, "x-kubernetes-preserve-unknown-fields: true}}", `properties: {spec: {type: object, properties: {instances: {type: integer},
      users: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [id], items: {type: object, required: [id], properties: {id: {type: string} } } } } } } } },
      subresources: {scale: {specReplicasPath: .spec.instances, statusReplicasPath: .status.instances} }`, 1))
		chart := widget("{instances: 1, users: [{id: a}]}") + `---
{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: w},
  spec: {maxReplicas: 9, scaleTargetRef: {apiVersion: $NS.example.com/v1, kind: Widget, name: w} } }`
		install(0, chart)
		e.kubectl("patch", e.widgets(), "w", "--subresource=scale", "--type=merge", "-p", `{"spec": {"replicas": 4}}`, "--field-manager=kube-controller-manager")
		assert.Empty(e, e.drift())
		install(0, chart, "--force")

		e.kubectl("patch", e.widgets(), "w", "--type=json", "-p", `[{"op": "add", "path": "/spec/users/-", "value": {"id": "b"}}]`)
		assert.Contains(e, e.drift(), "Edited w")
		e.ok("drift", "--repair", "--yes")
		assert.JSONEq(e, `{"instances": 4, "users": [{"id": "a"}]}`, e.jsonpath(e.widgets()+"/w", "{.spec}"))
	})
}

func TestAdoptedClaimKeepsAFieldThatCannotGo(t *testing.T) {
	e := newEnv(t)
	claim := func(fields string) string {
		return "---\n{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {" + fields + " accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi} } } }"
	}
	e.createNamespace(e.ns)
	e.apply(claim("storageClassName: none,"))
	e.ok(e.install("shop", component{name: "shop", objects: claim("storageClassName: none,")}, "--take-ownership")...)
	assert.Contains(t, e.ok(e.install("shop", component{name: "shop", objects: claim("")})...).stderr, "the server does not let that change")
	assert.Equal(t, "none", e.jsonpath("pvc/data", "{.spec.storageClassName}"))
	assert.Empty(t, e.drift())
}

func TestPasswordThatWasMadeUpOnceOutlastsARemoval(t *testing.T) {
	byEachMethod(t, func(e *env, _ bool, install func(int, string, ...string) string) {
		const chart = `{apiVersion: v1, kind: Secret, metadata: {name: db, annotations: {helm.sh/resource-policy: keep} },
  stringData: {user: a, {{ if not (lookup "v1" "Secret" "$NS" "db") }}password: x{{ randAlpha 9 }}{{ end }} } }`
		install(0, chart)
		password := e.jsonpath("secret/db", "{.data.password}")
		require.NotEmpty(e, password)
		install(0, chart)
		e.ok("rollback", "shop", "--yes", "--to=1") // which makes the key the chart's own
		e.ok("remove", "shop", "--yes")
		install(0, chart)
		assert.Equal(e, password, e.jsonpath("secret/db", "{.data.password}"))
	})
}

func TestServiceThatStaysHeadlessIsNamed(t *testing.T) {
	byEachMethod(t, func(e *env, _ bool, install func(int, string, ...string) string) {
		chart := func(fields string) string {
			return "{apiVersion: v1, kind: Service, metadata: {name: db}, spec: {" + fields + " ports: [{port: 5432}]} }"
		}
		install(0, chart("clusterIP: None,"))
		assert.Contains(e, install(0, chart("")), "it stays headless")
		e.kubectl("delete", "service/db")
		install(0, chart(""))
		assert.NotNil(e, net.ParseIP(e.jsonpath("service/db", "{.spec.clusterIP}")))
	})
}
