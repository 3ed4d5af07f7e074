package e2e

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/decklog/decklog/events"
)

func sample(t *testing.T, name string) string {
	path, err := filepath.Abs(filepath.Join("..", "..", "daemon", "internal", "source", "testdata", name))
	require.NoError(t, err)
	return path
}

func sampleText(t *testing.T, name string) string {
	text, err := os.ReadFile(sample(t, name))
	require.NoError(t, err)
	return string(text)
}

// sampleObject is an object, less what the server fills in.
type sampleObject struct {
	Data      map[string]string `json:"data,omitempty"`
	Package   string            `json:"package,omitempty"`
	PodLabels map[string]string `json:"podLabels,omitempty"`
	Replicas  int               `json:"replicas,omitempty"`
	Args      []string          `json:"args,omitempty"`
}

// storefrontObjects describes the sample's namespaces in the form of storefront.objects.json.
func (e *env) storefrontObjects() string {
	all := map[string]json.RawMessage{}
	for _, namespace := range []string{"shop", "shop-promotions"} {
		in := *e
		in.ns = namespace
		latest := map[string]string{}
		for name, statuses := range in.releases() {
			latest[name] = statuses[len(statuses)-1]
		}
		all[namespace+"/releases"], _ = json.Marshal(latest)

		for _, item := range decode[struct {
			Items []struct {
				Kind     string
				Metadata metav1.ObjectMeta
				Data     map[string]string
				Spec     struct {
					Replicas int
					Template struct {
						Metadata metav1.ObjectMeta
						Spec     struct{ Containers []struct{ Args []string } }
					}
				}
			}
		}](e, in.kubectl("get", "configmaps,secrets,deployments,jobs", "-o", "json", "-l", "owner!=helm")).Items {
			object := sampleObject{Data: item.Data, Package: item.Metadata.Labels["zarf.dev/package"], Replicas: item.Spec.Replicas}
			switch item.Kind {
			case "Deployment":
				object.PodLabels = item.Spec.Template.Metadata.Labels
			case "Job":
				object.Args = item.Spec.Template.Spec.Containers[0].Args
			}
			if item.Metadata.Name != "kube-root-ca.crt" {
				all[namespace+"/"+item.Kind+"/"+item.Metadata.Name], _ = json.Marshal(object)
			}
		}
	}
	text, err := json.Marshal(all)
	require.NoError(e, err)
	return string(text)
}

// zarfRecord is what must match between Zarf's record and decklog's.
type zarfRecord struct {
	Name, PackageConnectivity string
	ConnectStrings            map[string]events.Connect
	Data                      struct{ Components []struct{ Name string } }
	DeployedComponents        []struct {
		Name, Status    string
		InstalledCharts []struct {
			Namespace, ChartName, Status string
			ConnectStrings               map[string]events.Connect
		}
	}
}

// The sample's namespaces are fixed, so its cases take turns.
func TestStorefrontComesOutAsZarfMadeIt(t *testing.T) {
	e := newEnv(t)
	zarfs := sampleText(t, "storefront.record.json")
	const archive = "zarf-package-storefront-amd64-1.4.0.tar.zst"
	deploy := func(e *env, source string) {
		// Zarf has left the token that decklog would refuse.
		e.ok("deploy", sample(t, source), "--set-variables", "DOMAIN=store.example,NEVER_SET=###ZARF_VAR_NEVER_SET###", "--connected", "--confirm")
		assert.JSONEq(t, sampleText(t, "storefront.objects.json"), e.storefrontObjects(), source)
		record, err := base64.StdEncoding.DecodeString(e.kubectl("get", "-n", e.state, "secret/zarf-package-storefront", "-o", "jsonpath={.data.data}"))
		require.NoError(t, err)
		want, got := decode[zarfRecord](e, zarfs), decode[zarfRecord](e, string(record))
		got.Data.Components = got.Data.Components[:len(want.Data.Components)] // Zarf omits what was not selected
		assert.Equal(t, want, got, source)
		assert.NotContains(t, string(record), "change-me")
	}
	deploy(e, "storefront")
	e.ok("remove", "storefront", "--yes")
	deploy(e, archive)

	// With Zarf's own record in place, a new home finds the package, upgrades it and removes it.
	e.kubectl("delete", "-n", e.state, "secret/zarf-package-storefront")
	e.kubectl("create", "-n", e.state, "secret", "generic", "zarf-package-storefront", "--from-literal", "data="+zarfs)
	e.kubectl("label", "-n", e.state, "secret/zarf-package-storefront", "package-deploy-info=storefront")
	pods := e.kubectl("get", "pods", "-n", "shop", "-l", "app=web", "-o", "name")
	other := e.otherMachine()
	assert.Regexp(t, `storefront +1.4.0 +Ready +Adopted +4/4`, other.ok("list", "--refresh").stdout)
	deploy(other, "storefront")
	assert.Equal(t, pods, e.kubectl("get", "pods", "-n", "shop", "-l", "app=web", "-o", "name"))
	assert.Contains(t, other.ok("remove", "storefront", "--yes").stderr, "| deleted")
	assert.Empty(t, e.kubectl("get", "deployments,jobs,services,secrets", "-n", "shop", "-o", "name"))
	assert.NotContains(t, other.ok("history", "-o", "json").stdout, "change-me")
}

// scripted writes a package whose one component has a ConfigMap of a variable, and more YAML.
func (e *env) scripted(top, more string) string {
	e.write("scripted/cm.yaml", configMap("one", "###ZARF_VAR_WORD###"))
	return filepath.Dir(e.write("scripted/zarf.yaml", "kind: ZarfPackageConfig\nmetadata: {name: shop}\n"+cmp.Or(top, "variables: [{name: WORD}]")+`
components:
  - name: one
    required: true
    manifests: [{name: cm, namespace: $NS, files: [cm.yaml]}]
`+more))
}

func TestDeployRunsItsStepsInZarfsOrder(t *testing.T) {
	e := newEnv(t)
	e.write("scripted/greeting.txt", "hello ###ZARF_VAR_WORD###")
	source := e.scripted("variables: [{name: NAME}]", `
    files: [{source: greeting.txt, target: placed.txt}]
    healthChecks: [{apiVersion: v1, kind: ConfigMap, namespace: $NS, name: one}]
    actions:
      onDeploy:
        before: [{cmd: 'echo "$ZARF_VAR_NAME"', setVariables: [{name: WORD}]}]
        after:
          - {cmd: 'test -e again || { touch again; exit 1; }', maxRetries: 1}
          - wait: {cluster: {kind: configmap, name: one, namespace: $NS, condition: '{.data.value}=${ZARF_VAR_WORD}'}}
        onSuccess: [{cmd: './zarf tools kubectl get -n $NS configmap one -o name >> notes'}]
        onFailure: [`+note("never")+`]`)
	e.ok("deploy", source, "--set", "name=$(touch pwned)")

	assert.Equal(t, "$(touch pwned)", e.value("one"))
	assert.NoFileExists(t, filepath.Join(e.dir, "pwned"))
	placed, err := os.ReadFile(filepath.Join(e.dir, "placed.txt"))
	require.NoError(t, err)
	assert.Equal(t, "hello $(touch pwned)", string(placed))
	assert.Equal(t, []string{"configmap/one"}, e.notes())
	assert.Regexp(t, `^one/before/1 S\w+,one/files S\w+,one/apply/\S+ S\w+,one/after/1 Failed,one/after/1 S\w+,one/after/2 S\w+,one/health S\w+,one/onSuccess/1 S\w+$`,
		strings.Join(e.tries(""), ","))
}

func TestOnFailureActionsRunHoweverADeployEnds(t *testing.T) {
	t.Parallel()
	const stuck = `
    actions:
      onDeploy:
        before: [{cmd: echo made, setVariables: [{name: WORD}]}]
        after: [{cmd: 'echo ran >> notes; echo started; tail -f /dev/null', maxTotalSeconds: %s}]
        onFailure: [{cmd: 'echo $ZARF_VAR_WORD >> notes'}]`
	for reason, end := range map[events.Reason]func(*process){
		events.ReasonTimeout:     func(p *process) { p.exits(1) },
		events.ReasonCancelled:   func(p *process) { p.signal(syscall.SIGINT).exits(130) },
		events.ReasonInterrupted: (*process).kill,
	} {
		t.Run(string(reason), func(t *testing.T) {
			e, seconds := newEnv(t), "0"
			if reason == events.ReasonTimeout {
				seconds = "3"
			}
			end(e.start("deploy", e.scripted("", strings.Replace(stuck, "%s", seconds, 1))).awaitSaying("| started"))
			e.awaitPhase("Failed")
			e.expect(events.PhaseFailed, reason)
			assert.Equal(t, []string{"ran", "made"}, e.notes(), "a deploy's command is not run again, and its cleanup has the variables")
		})
	}
}

func TestFailedHealthCheckRevertsNothing(t *testing.T) {
	e := newEnv(t)
	source := e.scripted("", "    healthChecks: [{apiVersion: apps/v1, kind: Deployment, namespace: $NS, name: absent}]")
	assert.Contains(t, e.exits(1, "deploy", source, shortTimeout).stdout, "Deployment "+e.ns+"/absent (not found)")
	assert.Regexp(t, `^one Failed: zarf-\w+=Succeeded$`, e.recorded()[0])
}

func TestSensitiveVariablesReachNoRecordAndNoOutput(t *testing.T) {
	e := newEnv(t)
	planted := []string{"pl4nted-given!", "pl4nted-default!", "pl4nted-made!", "pl4nted-in-url"}
	variables := "variables: [{name: WORD, sensitive: true, default: 'pl4nted-default!'}]"
	e.vars = append(e.vars, "SEED=made!")
	rejected := e.scripted(variables, "")
	e.write("scripted/cm.yaml", configMap("one", "", `labels: {l: "###ZARF_VAR_WORD###"}`))
	results := []result{e.exits(1, "deploy", rejected)}
	printing := e.scripted(variables, `
    actions:
      onDeploy:
        before:
          - {cmd: 'set -x; echo pl4nted-$SEED', setVariables: [{name: MADE, sensitive: true}]}
          - cmd: 'echo $ZARF_VAR_WORD $ZARF_VAR_MADE; printf %s $ZARF_VAR_WORD | base64; exit 1'`)
	results = append(results, e.exits(1, "deploy", printing, "--set-variables", "WORD="+planted[0]))
	results = append(results, e.exits(2, "deploy",
		e.scripted("", "    charts: [{name: c, namespace: $NS, version: 1.0.0, url: 'http://user:pl4nted-in-url@127.0.0.1:1'}]")))
	e.expectNoLeak(results, planted...)
}

func TestCommandsKeepTheCredentialsThatTheRecordLacks(t *testing.T) {
	e := newEnv(t)
	const url = "postgres://app:pl4nted-login@db/shop?token=pl4nted-query"
	source := e.scripted("", `
    actions:
      onDeploy:
        before: [{cmd: 'echo "$URL" | tee -a notes; echo started; tail -f /dev/null', env: ['URL=`+url+`']}]
        onFailure: [{cmd: 'echo "`+url+`" | tee -a notes'}]`)
	e.start("deploy", source).awaitSaying("| started").kill()
	e.awaitPhase("Failed")
	assert.Equal(t, []string{url, url}, e.notes(), "the daemon too runs what was written")
	e.expectNoLeak(nil, "pl4nted-login", "pl4nted-query")
}

func TestAirGappedInstallIsNotMadeConnectedBySurprise(t *testing.T) {
	e := newEnv(t)
	source := e.shop(app("one", "ok").with(hookJob("hook", "ok", "pre-upgrade", "before-hook-creation")))
	e.ok("deploy", source)
	e.writeAsZarf(strings.Replace(zarfsRecord, `"generation"`, `"packageConnectivity": "airgap", "generation"`, 1))
	assert.Contains(t, e.exits(2, "deploy", source).stderr, "air-gapped")

	e.kubectl("create", "-n", e.state, "secret", "generic", "zarf-state", "--from-literal", `state={"storageClass": "fast"}`)
	e.ok("deploy", source, "--connected")
	for _, object := range []string{"deployment/one", "job/hook"} {
		assert.Equal(t, "ignore", e.jsonpath(object, `{.spec.template.metadata.labels.zarf\.dev/agent}`))
	}

	withImages := e.scripted("", "    images: [nginx:1.29]")
	e.write("scripted/cm.yaml", configMap("class", "###ZARF_STORAGE_CLASS###"))
	assert.Contains(t, e.exits(2, "deploy", withImages).stderr, "zarf package create")
	e.ok("deploy", withImages, "--connected")
	assert.Equal(t, "fast", e.value("class"))

	templated := e.scripted("", "")
	definition, err := os.ReadFile(filepath.Join(templated, "zarf.yaml"))
	require.NoError(t, err)
	e.write("scripted/zarf.yaml", strings.Replace(string(definition), "files: [cm.yaml]", "files: [cm.yaml], template: true", 1))
	e.write("scripted/cm.yaml", configMap("class", "very {{ .State.StorageClass }}"))
	e.ok("deploy", templated, "--connected")
	assert.Equal(t, "very fast", e.value("class"))
}

func TestConnectedInstallKeepsTheAgentOff(t *testing.T) {
	e := newEnv(t)
	install := e.installFiles(map[string]string{"templates/objects.yaml": deployment("one", "ok") + hookJob("hook", "ok", "pre-install,pre-upgrade", "before-hook-creation")})
	labels := func() string {
		return e.kubectl("get", "deployment/one", "job/hook", "-o", `jsonpath={.items[*].spec.template.metadata.labels.zarf\.dev/agent}`)
	}
	e.ok(append(install, "--connected")...)
	assert.Empty(t, labels(), "there is no agent")
	e.kubectl("create", "-n", e.state, "secret", "generic", "zarf-state", "--from-literal=state={}")
	e.ok(install...)
	assert.Empty(t, labels(), "as with Helm")
	e.ok(append(install, "--connected")...)
	assert.Equal(t, "ignore ignore", labels())
}

func TestWhatCannotWorkIsRefusedBeforeTheDeployStarts(t *testing.T) {
	e := newEnv(t)
	e.vars = append(e.vars, "PATH="+e.cluster.Bin)
	assert.Contains(t, e.exits(2, "deploy", e.shop(config("one", "1"), config("two", "###ZARF_REGISTRY###"))).stderr, "###ZARF_REGISTRY### has no value")
	assert.Contains(t, e.exits(2, "deploy", e.shop(config("one", "1").withOnRemove("{after: [{cmd: ./zarf tools yq}]}"))).stderr, "neither zarf nor uds")
	huge := e.scripted("variables: [{name: WORD}]\nconstants: [{name: BIG, value: "+strings.Repeat("x", 1<<20)+"}]", "")
	assert.Contains(t, e.exits(2, "deploy", huge).stderr, "a Secret holds")
	assert.Empty(t, e.history())
	_, err := e.client.CoreV1().Namespaces().Get(context.Background(), e.ns, metav1.GetOptions{})
	assert.ErrorContains(t, err, "not found")
}

func TestConnectStringsGoOnRecordWithoutTheirSecrets(t *testing.T) {
	e := newEnv(t)
	source := e.scripted("variables: [{name: WORD, sensitive: true}]", "")
	e.write("scripted/cm.yaml", `{apiVersion: v1, kind: Service, spec: {ports: [{port: 80}]},
  metadata: {name: web, labels: {zarf.dev/connect-name: web}, annotations: {zarf.dev/connect-url: "/in/###ZARF_VAR_WORD###"}}}`)
	e.expectNoLeak([]result{e.ok("deploy", source, "--set", "WORD=pl4nted-word")}, "pl4nted-word")
	assert.Equal(t, "/in/[redacted]", payloads[events.StepFinished](e)[0].Connect["web"].URL)
}
