package e2e

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// kindTemplate describes many versions of an object of one kind, and what others do to it.
type kindTemplate struct {
	// name starts the names of its objects. resource is as kubectl takes it, with its version.
	name, resource string
	isClusterWide  bool
	// text is the object in YAML's flow style. <a|b> stands for a or b, $META for its metadata, and $NAME for its name.
	text string
	// beside is another object that the chart has for each.
	beside string
	// added is the patch by which a controller adds to the object, and scaled one of its scale.
	added, scaled string
	// edits are patches that people make with kubectl.
	edits []string
}

const metadataTemplate = `metadata: {name: $NAME, <|labels: null,|labels: {tier: <a|b>, <|team: null,|team: x,>},> <|annotations: {},|annotations: {note: <a|b>},>}`

const podTemplate = `template: {
  metadata: {labels: {app: $NAME}, <|annotations: null,|annotations: {checksum: <a|b>},> <|creationTimestamp: null,>},
  spec: {$RESTART
    <|serviceAccountName: <one|two>,|serviceAccountName: '',|serviceAccount: <one|two>,>
    <|hostNetwork: false,|dnsPolicy: Default,|terminationGracePeriodSeconds: <0|60>,>
    <|imagePullSecrets: [],|imagePullSecrets: [{name: <a|b>}],|imagePullSecrets: [{name: a}, {name: a}],>
    <|securityContext: {},|securityContext: {runAsUser: <1|2>, <|seccompProfile: {type: <RuntimeDefault|Localhost, localhostProfile: p>},>},>
    <|tolerations: [],|tolerations: [{key: a, operator: Exists}, <|{key: b, value: c},>],>
    <|hostAliases: [{ip: 10.0.0.1, hostnames: [<a|b>]}],>
    <|topologySpreadConstraints: [{topologyKey: <a|b>, maxSkew: <1|2>, whenUnsatisfiable: DoNotSchedule}],>
    nodeSelector: {lacks: <node|such>, <|zone: a,>},
    volumes: [{name: data, <emptyDir: {}|emptyDir: {medium: Memory}|configMap: {name: <a|b>}|secret: {secretName: a, <|defaultMode: 256>}|hostPath: {path: /tmp}>}],
    <|initContainers: [{name: init, image: 'init:<1|2>'}],>
    containers: [{name: main, image: '<web:1|web:2|web:latest|web>', <|imagePullPolicy: <Always|Never|''>,>
      <|command: [],|command: null,|command: [<a|b>],> <|args: [<x|x, z>],>
      <|env: null,|env: [],|env: [<|{name: FIRST, value: ''},> {name: A, <value: <a|b>|valueFrom: {<fieldRef: {fieldPath: metadata.name}|secretKeyRef: {name: s, key: k}>}>},
        <||{name: A, value: '$(A):again'},> <|{name: B, value: b},>],>
      <|ports: [{name: web, containerPort: <80|81>}, <|{name: tcp, containerPort: 53}, {name: udp, containerPort: 53, protocol: UDP},>],>
      <|resources: {},|resources: {limits: {cpu: <1|'1'|1000m|0.5>, <|memory: <1Gi|1024Mi>>}},>
      <|livenessProbe: {<httpGet: {port: 80}|tcpSocket: {port: 80}|exec: {command: [ok]}>, <|timeoutSeconds: 5>},>
      <|volumeMounts: [{name: data, mountPath: </a|/b>, <|subPath: s|readOnly: false>}],>
    }, <|{name: helper, image: 'helper:1'},>],
  }}`

const addedToPod = `template: {metadata: {annotations: {theirs: x}}, spec: {containers: [{name: main, env: [{name: THEIRS, value: x}]}]}}`

var editsOfPod = []string{
	`containers: [{name: main, image: 'debug:1'}]`,
	`containers: [{name: main, image: 'debug:latest'}]`,
	`containers: [{name: main, env: [{name: DEBUG, value: 'on'}]}]`,
	`containers: [{name: main, env: [{name: A, value: edited, valueFrom: null}]}]`,
	`containers: [{name: main, command: [sleep, '1000']}]`,
	`containers: [{name: main, livenessProbe: {exec: {command: [edited]}, httpGet: null, tcpSocket: null}}]`,
	`containers: [{name: main, livenessProbe: null}]`,
	`containers: [{name: main, resources: {limits: {memory: 9Gi}}}]`,
	`containers: [{name: main, ports: [{$patch: replace}, {name: web, containerPort: 8080}]}]`,
	`containers: [{name: main, securityContext: {privileged: true}}]`,
	`containers: [{name: debug, image: 'debug:1'}]`,
	`volumes: [{$retainKeys: [name, persistentVolumeClaim], name: data, persistentVolumeClaim: {claimName: c}}]`,
	`hostAliases: [{ip: 10.0.0.2, hostnames: [added]}]`,
	`hostNetwork: true`,
	`terminationGracePeriodSeconds: 5`,
	`nodeSelector: {pinned: here}`,
	`tolerations: [{operator: Exists}]`,
}

// workload returns a kind whose pod template stands, with the other fields of its spec, for the %s of around.
func workload(name, resource, kind, around, fields, restart string) kindTemplate {
	k := kindTemplate{name: name, resource: resource, added: fmt.Sprintf(around, addedToPod)}
	k.text = "kind: " + kind + ", $META, " + fmt.Sprintf(around, fields+strings.Replace(podTemplate, "$RESTART", restart, 1))
	for _, edit := range editsOfPod {
		k.edits = append(k.edits, fmt.Sprintf(around, "template: {spec: {"+edit+"}}"))
	}
	return k
}

// kindTemplates returns the kinds from which objects are generated. None has a pod.
func kindTemplates(ns string) []kindTemplate {
	const selector = "selector: {matchLabels: {app: $NAME}}, "
	const rolling = "<|strategy: {},|strategy: {type: Recreate, <|rollingUpdate: null>},|strategy: {<|type: RollingUpdate,> rollingUpdate: {maxSurge: <1|50%>}},> "
	const updating = "<|updateStrategy: {type: OnDelete},|updateStrategy: {type: RollingUpdate, rollingUpdate: {%s: <1|2>}},> "

	deployment := workload("deployment", "deployments.v1.apps", "Deployment", "spec: {%s}", selector+"paused: true, <|replicas: <null|0|2>,> "+rolling, "")
	deployment.edits = append(deployment.edits, "spec: {strategy: {type: Recreate, rollingUpdate: null}}", "spec: {minReadySeconds: 9}")
	autoscaled := workload("autoscaled", "deployments.v1.apps", "Deployment", "spec: {%s}", selector+"paused: true, <|replicas: <null|1|2>,> ", "")
	autoscaled.scaled = "spec: {replicas: 7}"
	autoscaled.beside = `{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: $NAME},
  spec: {maxReplicas: 9, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: $NAME} } }`
	cronJob := workload("cronjob", "cronjobs.v1.batch", "CronJob", "spec: {suspend: true, schedule: '@daily', jobTemplate: {spec: {%s}}}", "<|backoffLimit: <0|2>,> ", "restartPolicy: <Never|OnFailure>,")

	return []kindTemplate{
		deployment, autoscaled, cronJob,
		workload("statefulset", "statefulsets.v1.apps", "StatefulSet", "spec: {%s}", selector+"replicas: 0, "+fmt.Sprintf(updating, "partition"), ""),
		workload("daemonset", "daemonsets.v1.apps", "DaemonSet", "spec: {%s}", selector+fmt.Sprintf(updating, "maxUnavailable"), ""),
		{
			name: "service", resource: "services.v1.",
			text: `kind: Service, $META, spec: {selector: {app: <a|b>, <|tier: a>}, <|clusterIP: '',|clusterIP: null,>
  <|type: ClusterIP,|type: NodePort, <|externalTrafficPolicy: Local,>|type: LoadBalancer,> <|sessionAffinity: <None|ClientIP>,>
  ports: [{name: web, port: <80|81>, <|targetPort: <web|8080>,> <|nodePort: null,>}, <|{name: tcp, port: 53},> <|{name: udp, port: 53, protocol: UDP},>]}`,
			added: "spec: {selector: {theirs: x}}",
			edits: []string{"spec: {externalIPs: [10.0.0.9]}", "spec: {ports: [{$patch: replace}, {name: web, port: 9000}]}", "spec: {type: NodePort}"},
		},
		{
			name: "secret", resource: "secrets.v1.",
			text:  `kind: Secret, $META, <data: {|stringData: {>always: <YQ==|Yg==>}, <|type: Opaque,>`,
			added: "data: {theirs: eA==}", edits: []string{"data: {always: Yw==}", "data: {always: null}"},
		},
		{
			name: "credentials", resource: "secrets.v1.",
			text:  `kind: Secret, $META, <|data: null,|data: {<|old: YQ==,> <|empty: null,>},> stringData: {always: <a|b>, <|token: <a|b>,> <|old: text,> <|blank: <null|''>,>}`,
			added: "data: {theirs: eA==}", edits: []string{"data: {always: Yw==}"},
		},
		{
			name: "configmap", resource: "configmaps.v1.",
			text:  `kind: ConfigMap, $META, <|data: null,|data: {},|data: {a: <a|b|null|''>, <|b: b>},> <|binaryData: {c: <YQ==|Yg==>},>`,
			added: "data: {theirs: x}", edits: []string{"data: {a: edited}", "data: {added: x}"},
		},
		{
			name: "account", resource: "serviceaccounts.v1.",
			text:  `kind: ServiceAccount, $META, <|automountServiceAccountToken: <true|false>,> <|imagePullSecrets: [],> <|secrets: [{name: <a|b>}],>`,
			added: "imagePullSecrets: [{name: THEIRS}], secrets: [{name: THEIRS}]", edits: []string{"secrets: [{name: added}]"},
		},
		{
			name: "binding", resource: "rolebindings.v1.rbac.authorization.k8s.io",
			text: `kind: RoleBinding, $META, roleRef: {<|apiGroup: rbac.authorization.k8s.io,> kind: ClusterRole, name: view},
  subjects: [{name: <a|b>, kind: <User|Group|ServiceAccount, namespace: x>}, <|{kind: Group, name: c},>]`,
			edits: []string{"subjects: [{kind: User, name: edited}]"},
		},
		{
			name: "aggregated", resource: "clusterroles.v1.rbac.authorization.k8s.io", isClusterWide: true,
			text: `kind: ClusterRole, $META, <|rules: [],|rules: null,>
  aggregationRule: {clusterRoleSelectors: [{matchLabels: {rbac.authorization.k8s.io/aggregate-to-view: 'true'}}, <|{matchLabels: {lacks: role}},>]}`,
		},
		{
			name: "webhook", resource: "validatingwebhookconfigurations.v1.admissionregistration.k8s.io", isClusterWide: true,
			text: `kind: ValidatingWebhookConfiguration, $META, webhooks: [{name: a.example.com, admissionReviewVersions: [v1], sideEffects: None, <|timeoutSeconds: <5|6>,>
  clientConfig: {<|caBundle: '',|caBundle: null,> <url: 'https://localhost'|service: {name: a, namespace: b, <|port: 8443>}>},
  <|rules: [{apiGroups: [none.example.com], apiVersions: [v1], operations: [<CREATE|UPDATE>], resources: [a]}],>}]`,
			added: "webhooks: [{name: a.example.com, clientConfig: {caBundle: Y2E=}}]",
			edits: []string{"webhooks: [{name: a.example.com, failurePolicy: Ignore}]", "webhooks: [{name: a.example.com, timeoutSeconds: 30}]"},
		},
		{
			name: "ingress", resource: "ingresses.v1.networking.k8s.io",
			text: `kind: Ingress, $META, spec: {<|ingressClassName: <a|null>,> defaultBackend: {<service: {name: a, port: {<number: 80|name: web>}}|resource: {kind: Bucket, name: a}>},
  <|tls: [{secretName: <a|b>}],> <|rules: [{host: <a|b>.example.com}],>}`,
			edits: []string{"spec: {rules: [{host: edited.example.com}]}", "spec: {defaultBackend: {resource: {kind: Bucket, name: edited}, service: null}}"},
		},
		{
			name: "policy", resource: "networkpolicies.v1.networking.k8s.io",
			text: `kind: NetworkPolicy, $META, spec: {podSelector: {<|matchLabels: {a: b}>}, <|policyTypes: [<Ingress|Ingress, Egress>],>
  <|ingress: [],|ingress: [{}],|ingress: [{ports: [{port: <80|web>}]}],> <|egress: [],|egress: [{<|ports: [{port: 53, protocol: UDP}]>}],>}`,
			edits: []string{"spec: {ingress: [{ports: [{port: 22}]}]}"},
		},
		{
			name: "budget", resource: "poddisruptionbudgets.v1.policy",
			text:  `kind: PodDisruptionBudget, $META, spec: {selector: {matchLabels: {a: <a|b>}}, <minAvailable: <1|50%>, <|maxUnavailable: null>|maxUnavailable: <1|2>>}`,
			edits: []string{"spec: {minAvailable: 9, maxUnavailable: null}"},
		},
		{
			name: "autoscaler", resource: "horizontalpodautoscalers.v2.autoscaling",
			text: `kind: HorizontalPodAutoscaler, $META, spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: none}, maxReplicas: <5|6>, <|minReplicas: 2,>
  <|metrics: [{type: Resource, resource: {name: <cpu|memory>, target: {type: <Utilization, averageUtilization: 50|AverageValue, averageValue: 0.5>}}}],>
  <|behavior: {<scaleUp|scaleDown>: {stabilizationWindowSeconds: <10|20>}},>}`,
			edits: []string{"spec: {maxReplicas: 99}", "spec: {minReplicas: 4}"},
		},
		{
			name: "custom", resource: "widgets.v1." + ns + ".example.com",
			text: `kind: Widget, $META, spec: {size: <1|2>, <|mode: <fast|null>,> <|tags: null,|tags: {},|tags: {a: <a|b>},> <|args: [<a|a, b>],>
  <|parts: [],|parts: [{name: a, <|weight: <2|3>>}, <|{name: b},>],> <|free: {deep: {<a: 1|a: null|b: [{c: <2|null>}]>}},>
  <|users: [{id: <a|b>, <|role: <x|z>>}],> <|zones: [<a|a, b>],>}`,
			added: "spec: {tags: {theirs: x}, parts: [{name: THEIRS}], users: [{id: THEIRS}], zones: [THEIRS]}",
			edits: []string{"spec: {size: 9}", "spec: {mode: edited}", "spec: {tags: {added: x}}", "spec: {args: [edited]}"},
		},
	}
}

// schemaOfWidgets has defaults, a map, an atomic list, lists with keys, a set and a part without a schema.
const schemaOfWidgets = `properties: {spec: {type: object, properties: {size: {type: integer}, mode: {type: string, default: plain},
        tags: {type: object, additionalProperties: {type: string} }, args: {type: array, items: {type: string} },
        zones: {type: array, x-kubernetes-list-type: set, items: {type: string} },
        users: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [id],
          items: {type: object, required: [id], properties: {id: {type: string}, role: {type: string} } } },
        free: {type: object, x-kubernetes-preserve-unknown-fields: true},
        parts: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name],
          items: {type: object, required: [name], properties: {name: {type: string}, weight: {type: integer, default: 1} } } } } } }`

// choose replaces each <a|b> in a text by one of its alternatives. pick is given the place of the choice in the text, and their number.
func choose(text string, pick func(place, alternatives int) int) string {
	// A choice is made at its end, and so after those within it.
	type choice struct {
		place        int
		alternatives []string
	}
	open := []choice{{alternatives: []string{""}}}
	add := func(s string) {
		current := open[len(open)-1].alternatives
		current[len(current)-1] += s
	}
	for place, char := range text {
		switch innermost := &open[len(open)-1]; char {
		case '<':
			open = append(open, choice{place, []string{""}})
		case '|':
			innermost.alternatives = append(innermost.alternatives, "")
		case '>':
			open = open[:len(open)-1]
			add(innermost.alternatives[pick(innermost.place, len(innermost.alternatives))])
		default:
			add(string(char))
		}
	}
	return open[0].alternatives[0]
}

// generatedCase is one object in two versions of a chart.
type generatedCase struct {
	kind     kindTemplate
	name     string
	versions [2]string
}

// generateCase draws an object, and a second version in which about a third of the choices are drawn again.
func generateCase(random *rand.Rand, kind kindTemplate, name string) generatedCase {
	resource, _ := schema.ParseResourceArg(kind.resource)
	text := fmt.Sprintf("{apiVersion: %s, %s}", resource.GroupVersion(), strings.Replace(kind.text, "$META", metadataTemplate, 1))
	c, picked := generatedCase{kind: kind, name: name}, map[int]int{}
	for i := range c.versions {
		c.versions[i] = strings.ReplaceAll(choose(text, func(place, alternatives int) int {
			if i == 0 || random.IntN(3) == 0 {
				picked[place] = random.IntN(alternatives)
			}
			return picked[place]
		}), "$NAME", name)
	}
	return c
}

func TestChooseNests(t *testing.T) {
	last := func(_, alternatives int) int { return alternatives - 1 }
	assert.Equal(t, "a d f", choose("a <b|<c|d>> <e|>f", last))
}
