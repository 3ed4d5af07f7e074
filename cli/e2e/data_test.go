package e2e

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/action"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/decklog/decklog/cli/internal/view"
)

// withStorage makes a StorageClass whose claims count as ready without a volume.
func (e *env) withStorage() *env {
	e.apply("{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: $NS}, provisioner: example.com/none, volumeBindingMode: WaitForFirstConsumer}")
	return e
}

const lateClaim = "{storageClassName: $NS, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi} } }"

func claimNamed(name string, metadata ...string) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: %s, %s}\nspec: %s\n", name, strings.Join(metadata, ", "), lateClaim)
}

// losingSet is a StatefulSet whose policies both delete its claims.
func losingSet(replicas int) string {
	return fmt.Sprintf(`---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: %d
  podManagementPolicy: Parallel
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete, whenScaled: Delete}
  selector: {matchLabels: {app: db} }
  template:
    metadata: {labels: {app: db} }
    spec: {containers: [{name: main, image: db}]}
  volumeClaimTemplates: [{metadata: {name: data}, spec: %s}]
`, replicas, lateClaim)
}

// claims returns the UID of each claim that is not being deleted.
func (e *env) claims() map[string]string {
	list, err := e.client.CoreV1().PersistentVolumeClaims(e.ns).List(e.Context(), metav1.ListOptions{})
	require.NoError(e, err)
	uids := map[string]string{}
	for _, claim := range list.Items {
		if claim.DeletionTimestamp == nil {
			uids[claim.Name] = string(claim.UID)
		}
	}
	return uids
}

// keeping runs a command, and returns the objects that its result names as kept for their stored data.
func (e *env) keeping(code int, args ...string) (objects []string) {
	e.Helper()
	for _, kept := range decode[view.Outcome](e, e.exits(code, append(args, "-o", "json")...).stdout).Kept {
		if object, why, _ := strings.Cut(kept, " ("); strings.Contains(why, "stored data") {
			objects = append(objects, strings.Replace(object, e.ns+"/", "", 1))
		}
	}
	return objects
}

func TestRevertOfARenamedClaimLosesNoData(t *testing.T) {
	e := newEnv(t).withStorage()
	e.ok("deploy", e.shop(app("one", "good").with(claimNamed("data"))))
	uid := e.claims()["data"]
	renamed := e.shop(app("one", "not-found").with(claimNamed("renamed")))

	assert.Equal(t, []string{"PersistentVolumeClaim renamed"}, e.keeping(1, "deploy", renamed, "--grace=1ms"))
	before := e.claims()
	assert.Equal(t, uid, before["data"])
	assert.Len(t, before, 2)

	assert.Contains(t, e.keeping(1, "deploy", e.shop(app("one", "not-found").with(claimNamed("third"))), "--grace=1ms", "--delete-data"), "PersistentVolumeClaim third")
	assert.Subset(t, e.claims(), before)
}

func TestDataGoesOnlyOnceTheWholeOperationHasSucceeded(t *testing.T) {
	e := newEnv(t).withStorage()
	db := func(claim string, pods int) component {
		return config("db", "1").with(claimNamed(claim) + losingSet(pods))
	}
	e.ok("deploy", e.shop(db("old", 2), config("web", "1")))
	before := e.claims()
	require.Len(t, before, 3)

	for _, policy := range []string{"--on-failure=rollback", "--on-failure=revert"} {
		e.exits(1, "deploy", e.shop(db("new", 1), config("web", "2").with(rejected)), "--delete-data", policy)
		assert.Subset(t, e.claims(), before, policy)
	}
	assert.Empty(t, e.keeping(0, "deploy", e.shop(db("new", 1), config("web", "2"), config("added", "1").with(claimNamed("added"))), "--delete-data"))
	assert.ElementsMatch(t, []string{"new", "data-db-0", "added"}, slices.Collect(maps.Keys(e.claims())))
	assert.NotContains(t, e.ok("status", "shop").stdout, "Stored data")
	e.ok("drift", "shop", "--exit-code")

	// A rollback uninstalls first, and then fails over a claim whose class cannot be changed.
	before = e.claims()
	owned := "labels: {app.kubernetes.io/managed-by: Helm}, annotations: {meta.helm.sh/release-name: db, meta.helm.sh/release-namespace: " + e.ns + "}"
	e.apply(strings.Replace(claimNamed("old", owned), "$NS", "other", 1))
	assert.Equal(t, []string{"PersistentVolumeClaim added"}, e.keeping(1, "rollback", "shop", "--to", "1", "--yes", "--delete-data"))
	assert.Subset(t, e.claims(), before)
}

func TestRollbackThatAsksDeletesTheDataOfAnAddedRelease(t *testing.T) {
	e := newEnv(t).withStorage()
	e.ok("deploy", e.shop(config("one", "1")))
	e.ok("deploy", e.shop(config("one", "1"), config("two", "1").with(claimNamed("two"))))
	assert.Equal(t, 1, strings.Count(e.ok("rollback", "shop", "--dry-run", "--delete-data").stdout, "DATA LOSS"))
	assert.Empty(t, e.keeping(0, "rollback", "shop", "--yes", "--delete-data"))
	assert.Empty(t, e.claims())
}

func TestAdoptedClaimThatIsDroppedStays(t *testing.T) {
	e := newEnv(t).withStorage()
	e.ok("deploy", e.shop(config("one", "1")))
	e.apply(claimNamed("data"))
	before := e.claims()
	e.ok("deploy", e.shop(config("one", "1").with(claimNamed("data"))), "--take-ownership")
	without := e.shop(config("one", "2"))
	assert.Regexp(t, "/data stays.*it was there before the release", e.ok("diff", without, "--delete-data").stdout)
	assert.Contains(t, e.ok("deploy", without).stdout, "/data (it was there before the release)")
	e.ok("deploy", without, "--delete-data")
	assert.Equal(t, before, e.claims())
}

func TestRollbackToAKeptStatefulSetNamesTheClaimWithoutAPod(t *testing.T) {
	e := newEnv(t).withStorage()
	e.ok("deploy", e.shop(config("one", "1").with(losingSet(1))))
	e.ok("deploy", e.shop(config("one", "1").with(losingSet(1)+"  ordinals: {start: 1}\n")))
	e.ok("deploy", e.shop(config("one", "1")))
	assert.Equal(t, []string{"PersistentVolumeClaim data-db-1"}, e.keeping(0, "rollback", "shop", "--to", "1", "--yes"))
}

// helmUpgrade upgrades the release shop as Helm does under --reuse-values and --take-ownership.
func (e *env) helmUpgrade(c component, values chartutil.Values) {
	loaded, err := loader.Load(filepath.Join(e.shop(c), c.name))
	require.NoError(e, err)
	upgrade := action.NewUpgrade(e.helm())
	upgrade.Namespace, upgrade.ReuseValues, upgrade.TakeOwnership, upgrade.DisableOpenAPIValidation = e.ns, true, true, true
	_, err = upgrade.Run("shop", loaded, values)
	require.NoError(e, err)
}

// tryHelmUpgrade has Helm upgrade a release with no flag and no value.
func (e *env) tryHelmUpgrade(release string, c component) error {
	loaded, err := loader.Load(e.chartOf(c))
	require.NoError(e, err)
	upgrade := action.NewUpgrade(e.helm())
	upgrade.Namespace = e.ns
	_, err = upgrade.Run(release, loaded, nil)
	return err
}

func TestRollbackKeepsWhatWasAdoptedWithoutARecord(t *testing.T) {
	const theirs = "---\n{apiVersion: v1, kind: Secret, metadata: {name: theirs} }\n"
	e := newEnv(t)
	e.ok("deploy", e.shop(config("shop", "1")))
	e.apply(theirs)
	uid, second := e.uid("secret/theirs"), time.Now().Unix()
	e.await("the next second", func() bool { return time.Now().Unix() > second })
	both := theirs + configMap("added", "")
	e.helmUpgrade(config("shop", "2").with(both), nil)
	e.ok("deploy", e.shop(config("shop", "3").with(both)), "--force-conflicts")

	assert.Contains(t, e.otherMachine().ok("rollback", "shop", "--to", "1", "--yes").stdout, "/theirs (it was there before the release)")
	assert.Equal(t, uid, e.uid("secret/theirs"))
	assert.Empty(t, e.uid("configmap/added"))
}

func TestHotfixLeavesThePackageItsOwnValues(t *testing.T) {
	e := newEnv(t)
	shop := func(values string) component {
		return component{name: "shop", values: values, objects: `{apiVersion: v1, kind: ConfigMap, metadata: {name: shop}, data: {value: "{{ .Values.a }},{{ .Values.b }},{{ .Values.c }},{{ .Values.d }}"} }`}
	}
	deploy := func(values, want, reused string) {
		t.Helper()
		said := e.otherMachine().ok("deploy", e.shop(shop(values)), "--force-conflicts").stderr
		assert.Equal(t, 1, strings.Count(said, "another tool gave it ("+reused+")"), said)
		assert.Equal(t, want, e.value("shop"))
	}
	e.ok("deploy", e.shop(shop("a: own")))
	e.helmUpgrade(shop(""), chartutil.Values{"b": "fix"})
	deploy("c: own", ",fix,own,", "b")
	deploy("c: own", ",fix,own,", "b")
	e.helmUpgrade(shop(""), chartutil.Values{"d": "fix"})
	deploy("a: again", "again,fix,,fix", "b, d")
}

func TestDroppedClaimIsKeptUntilSomeoneAsks(t *testing.T) {
	e := newEnv(t).withStorage()
	with, without := e.shop(config("one", "1").with(claimNamed("data"))), e.shop(config("one", "2"))
	named := "PersistentVolumeClaim " + e.ns + "/data"
	e.ok("deploy", with)
	before := e.claims()

	for _, args := range [][]string{{"diff", without}, {"deploy", without, "--dry-run"}, {"deploy", without}, {"deploy", without}} {
		assert.Regexp(t, named+".*stored data; --delete-data", e.ok(args...).stdout, args)
	}
	for _, value := range []string{"3", "4"} {
		e.ok("deploy", e.shop(config("one", value)), "--history-max=1")
	}
	require.Len(t, e.releases()["one"], 2, "the revision that listed the claim has been trimmed")
	assert.Contains(t, e.ok("status", "shop").stdout, named+", of release")
	assert.Equal(t, []string{"PersistentVolumeClaim data"}, e.otherMachine().keeping(0, "deploy", without))
	assert.Empty(t, e.otherMachine().keeping(0, "deploy", with))
	assert.Regexp(t, named+".*stored data; --delete-data", e.ok("rollback", "shop", "--dry-run").stdout)
	assert.Equal(t, []string{"PersistentVolumeClaim data"}, e.otherMachine().keeping(0, "rollback", "shop", "--yes"))
	assert.Equal(t, before, e.claims())

	assert.Regexp(t, named+`\n! +DATA LOSS`, e.ok("diff", without, "--delete-data").stdout)
	assert.Regexp(t, `DATA LOSS.*\n.*`+named, e.ok("deploy", without, "--delete-data", "--dry-run").stdout)
	assert.Contains(t, e.ok("deploy", without, "--delete-data").stderr, "deleting "+named)
	assert.Empty(t, e.claims())
}

func TestDataOutlastsTheReleaseThatIsTakenBack(t *testing.T) {
	e := newEnv(t).withStorage()
	one, two, three := config("one", "1"), config("two", "1").with(claimNamed("two")), config("three", "1").with(claimNamed("three"))
	e.ok("deploy", e.shop(one))
	e.ok("deploy", e.shop(one, two))
	uid := e.claims()["two"]
	assert.Equal(t, []string{"PersistentVolumeClaim two"}, e.otherMachine().keeping(0, "rollback", "shop", "--yes"))
	assert.Equal(t, []string{"configmap/one"}, e.objects())

	assert.Equal(t, []string{"PersistentVolumeClaim three", "PersistentVolumeClaim two"},
		e.keeping(1, "deploy", e.shop(one, two, three.with(rejected)), "--on-failure=rollback"))
	e.ok("deploy", e.shop(one, two))
	assert.Contains(t, e.ok("deploy", e.shop(one), "--prune", "--dry-run").stdout, e.ns+"/two (stored data")
	assert.Equal(t, []string{"PersistentVolumeClaim two"}, e.keeping(0, "deploy", e.shop(one), "--prune"))
	assert.Equal(t, uid, e.claims()["two"])
	assert.Len(t, e.releases(), 1)

	e.ok("deploy", e.shop(one, two), "--delete-data")
	assert.Equal(t, map[string]string{"two": uid}, e.claims())
	e.ok("deploy", e.shop(one.with(claimNamed("one"))), "--prune")
	said := e.otherMachine().ok("remove", "shop", "--yes").stderr
	assert.Regexp(t, `(?s)deletes stored data:\n +- PersistentVolumeClaim \S+/one .*- PersistentVolumeClaim \S+/two .*uninstalling`, said)
	assert.Empty(t, e.claims())
	e.expectNothingLeft()
}

func TestOwnersOfClaimsAreKept(t *testing.T) {
	e := newEnv(t).withStorage()
	e.ok("deploy", e.shop(component{name: "crd", objects: widgetCRD}, config("one", "1").with(widget("{}")+losingSet(1))))
	ownedBy := func(apiVersion, kind, object string) string {
		_, name, _ := strings.Cut(object, "/")
		return fmt.Sprintf("ownerReferences: [{apiVersion: %s, kind: %s, name: %s, uid: %s}]", apiVersion, kind, name, e.uid(object))
	}
	e.apply(configMap("between", "", ownedBy("$NS.example.com/v1", "Widget", e.widgets()+"/w")))
	e.apply(claimNamed("operated", ownedBy("v1", "ConfigMap", "configmap/between")))
	before := e.claims()

	assert.Equal(t, []string{"CustomResourceDefinition " + e.widgets(), "StatefulSet db", "Widget w"},
		e.keeping(0, "deploy", e.shop(config("one", "2")), "--prune"))
	assert.Equal(t, before, e.claims())
	assert.Regexp(t, `Widget \S+ \(it holds the stored data of PersistentVolumeClaim \S+/operated\)`, e.otherMachine().ok("remove", "shop", "--yes").stderr)
	assert.Empty(t, e.uid("crd/"+e.widgets())+e.uid("statefulset/db"))
}

func TestScalingDownKeepsClaims(t *testing.T) {
	e := newEnv(t).withStorage()
	pods := func(replicas int) string { return e.shop(component{name: "one", objects: losingSet(replicas)}) }
	whenScaled := func() string {
		return e.jsonpath("statefulset/db", "{.spec.persistentVolumeClaimRetentionPolicy.whenScaled}")
	}
	e.ok("deploy", pods(2))
	before, second := e.claims(), []string{"PersistentVolumeClaim data-db-1"}

	assert.Equal(t, second, e.keeping(0, "deploy", pods(1)))
	e.ok("drift", "shop", "--exit-code")
	assert.Contains(t, e.ok("deploy", pods(1)).stdout, "unchanged.")
	assert.Empty(t, e.keeping(0, "deploy", pods(2)))
	assert.Equal(t, "Delete", whenScaled())
	assert.Equal(t, second, e.keeping(0, "rollback", "shop", "--yes"))
	assert.Equal(t, before, e.claims())

	e.ok("deploy", pods(1), "--delete-data")
	assert.Equal(t, map[string]string{"data-db-0": before["data-db-0"]}, e.claims())
	e.kubectl("scale", "statefulset/db", "--replicas=3")
	e.await("a third claim", func() bool { return e.claims()["data-db-2"] != "" })
	assert.Regexp(t, `Kept:\n.*/data-db-1 \(stored data.*\n.*/data-db-2 \(stored data`, e.ok("drift", "shop", "--repair", "--yes").stdout)
	assert.Equal(t, "Retain", whenScaled())
	assert.Contains(t, e.claims(), "data-db-2")
	assert.Contains(t, e.ok("status", "shop").stdout, "/data-db-2, of release")
	e.ok("deploy", pods(3), "--force-conflicts")
	assert.NotContains(t, e.ok("status", "shop").stdout, "Stored data")
}

func TestStatefulSetThatIsCreatedOverOrphansKeepsTheirClaims(t *testing.T) {
	e := newEnv(t).withStorage()
	pods := func(replicas int) string {
		return e.shop(component{name: "one", objects: strings.Replace(losingSet(replicas), "whenDeleted: Delete", "whenDeleted: Retain", 1)})
	}
	orphan := func() { e.kubectl("delete", "statefulset/db", "--cascade=orphan") }
	expectRetained := func() {
		t.Helper()
		assert.Equal(t, "Retain", e.jsonpath("statefulset/db", "{.spec.persistentVolumeClaimRetentionPolicy.whenScaled}"))
		assert.Contains(t, e.ok("status", "shop").stdout, "/data-db-1, of release")
	}
	e.ok("deploy", pods(2))
	before := e.claims()

	orphan()
	for _, args := range [][]string{{"diff", pods(1)}, {"deploy", pods(1), "--dry-run"}, {"deploy", pods(1)}} {
		assert.Regexp(t, "/data-db-1.*stored data of a pod", e.ok(args...).stdout, args)
	}
	expectRetained()
	orphan()
	e.ok("drift", "shop", "--repair", "--yes")
	expectRetained()
	assert.Equal(t, before, e.claims())

	assert.Contains(t, e.otherMachine().ok("remove", "shop", "--yes").stderr, "/data-db-1 (stored data)")
	assert.Equal(t, map[string]string{"data-db-0": before["data-db-0"]}, e.claims(), "the set's own policy leaves that one")
}

func TestStatefulSetThatIsOrphanedDuringAHookKeepsItsClaims(t *testing.T) {
	e := newEnv(t).withStorage()
	autoscaled := component{name: "one", objects: strings.Replace(losingSet(1), "  replicas: 1\n", "", 1)}
	e.ok("deploy", e.shop(autoscaled))
	e.kubectl("scale", "statefulset/db", "--replicas=2")
	e.await("a second pod", func() bool { return e.uid("pod/db-1") != "" })
	before := e.claims()

	deploy := e.start("deploy", e.shop(autoscaled.with(hookJob("resize", "gated", "pre-upgrade", "before-hook-creation")))).awaitSaying("waiting for Job")
	e.kubectl("delete", "statefulset/db", "--cascade=orphan")
	e.openGate()
	assert.Contains(t, deploy.exits(0).stdout, "/data-db-1 (stored data of a pod")
	assert.Equal(t, before, e.claims())
}

// mounting gives the pods of a workload a claim.
func mounting(claim, workload string) string {
	return strings.Replace(workload, "{containers:", "{volumes: [{name: mounted, persistentVolumeClaim: {claimName: "+claim+"} }], containers:", 1)
}

func TestClaimThatAStayingWorkloadMountsIsNotDeleted(t *testing.T) {
	e := newEnv(t).withStorage()
	web := mounting("data", deployment("web", "ok"))
	e.ok("deploy", e.shop(config("one", "1").with(web+claimNamed("data")+claimNamed("shared")+claimNamed("scratch")+mounting("scratch", deployment("old", "ok")))))
	e.apply(mounting("shared", "{apiVersion: v1, kind: Pod, metadata: {name: theirs}, spec: {containers: [{name: main, image: ok}]} }"))
	before, existing := e.claims(), e.shop(config("one", "2").with(web))
	delete(before, "scratch")

	assert.Regexp(t, `(?s)^[^!]*DATA LOSS[^\n]*\n[^\n]*/scratch \(stored data\)\n*(Kept|$)`, e.ok("deploy", existing, "--delete-data", "--dry-run").stdout)
	assert.Equal(t, []string{"PersistentVolumeClaim data", "PersistentVolumeClaim shared"}, e.keeping(0, "deploy", existing, "--delete-data"))
	assert.Equal(t, before, e.claims())

	removal := e.otherMachine().ok("remove", "shop", "--yes")
	assert.NotContains(t, removal.stderr, "/shared")
	assert.Contains(t, removal.stdout, "/shared (stored data, which Pod "+e.ns+"/theirs mounts")
	assert.Equal(t, map[string]string{"shared": before["shared"]}, e.claims())
}

func TestRemovalDeletesAClaimThatOnlyThePackageMounts(t *testing.T) {
	e := newEnv(t).withStorage()
	user := func(name string) component {
		return component{name: name, objects: mounting("data", deployment(name, "ok"))}
	}
	e.ok("deploy", e.shop(config("db", "1").with(claimNamed("data")), user("web")))
	e.ok("deploy", e.shop(user("first"), config("db", "1").with(claimNamed("data")), user("web")))
	assert.Regexp(t, `deletes stored data:\n.*/data `, e.ok("remove", "shop", "--yes").stderr)
	assert.Empty(t, e.claims())
}

const twoSecrets = `---
apiVersion: v1
kind: Secret
metadata: {name: password}
data:
  password: {{ dig "data" "password" (randAlphaNum 8 | b64enc) (lookup "v1" "Secret" .Release.Namespace "password") }}
---
{apiVersion: v1, kind: Secret, metadata: {name: unused} }
`

func withPassword(workload string) string {
	return twoSecrets + strings.Replace(workload, "{name: main,", "{name: main, envFrom: [{secretRef: {name: password} }],", 1)
}

func TestPasswordStaysAndGoesWithItsClaim(t *testing.T) {
	e := newEnv(t).withStorage()
	with := e.shop(config("one", "1").with(claimNamed("data") + withPassword(mounting("data", deployment("db", "ok")))))
	without := func(value string) string { return e.shop(config("one", value)) }
	e.ok("deploy", with)
	password, both := e.jsonpath("secret/password", "{.data.password}"), []string{"PersistentVolumeClaim data", "Secret password"}

	for _, value := range []string{"2", "3", "4", "5"} {
		assert.Equal(t, both, e.otherMachine().keeping(0, "deploy", without(value), "--history-max=1"))
	}
	assert.Empty(t, e.uid("secret/unused"))
	assert.Empty(t, e.keeping(0, "deploy", with))
	assert.Equal(t, password, e.jsonpath("secret/password", "{.data.password}"))
	e.ok("drift", "shop", "--exit-code")

	assert.Empty(t, e.keeping(0, "deploy", without("2"), "--delete-data"))
	assert.Empty(t, e.claims())
	assert.Empty(t, e.uid("secret/password"))

	e.ok("deploy", with)
	e.ok("remove", "shop", "--yes")
	e.expectNothingLeft()
}

func TestPasswordStaysWithTheClaimsThatAStatefulSetLeaves(t *testing.T) {
	e := newEnv(t).withStorage()
	with, without := e.shop(config("one", "1").with(withPassword(strings.ReplaceAll(losingSet(1), ": Delete", ": Retain")))), e.shop(config("one", "2"))
	e.ok("deploy", with)
	uid := e.uid("secret/password")

	for _, args := range [][]string{{"deploy", without}, {"deploy", without, "--delete-data"}, {"remove", "shop", "--yes"}} {
		assert.Equal(t, []string{"Secret password"}, e.keeping(0, args...), args)
	}
	e.ok("deploy", with)
	assert.Equal(t, uid, e.uid("secret/password"))

	e.ok("deploy", without)
	e.kubectl("delete", "pvc/data-db-0")
	assert.Empty(t, e.keeping(0, "deploy", without))
	assert.Empty(t, e.uid("secret/password"))
}

func TestVolumeGoesOnlyWithARollbackThatAsks(t *testing.T) {
	e := newEnv(t)
	disk := config("one", "2").with(`---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: $NS}, spec: {storageClassName: $NS, capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /data} } }
`)
	e.ok(e.install("shop", config("one", "1"))...)
	e.ok(e.install("shop", disk)...)
	assert.Equal(t, []string{"PersistentVolume " + e.ns}, e.keeping(0, "rollback", "shop", "--to", "1", "--yes"))
	assert.Empty(t, e.keeping(0, e.install("shop", disk)...))
	assert.Contains(t, e.ok("rollback", "shop", "--to", "1", "--yes", "--delete-data").stderr, "deleting PersistentVolume "+e.ns)
	e.await("the volume to go", func() bool { return e.uid("pv/"+e.ns) == "" })
}

func TestCleanupOnFailKeepsClaims(t *testing.T) {
	e := newEnv(t)
	e.ok(e.install("shop", config("one", "1"))...)
	failing := config("one", "2").with(claimNamed("data") + configMap("new", "") + rejected)
	assert.Equal(t, []string{"PersistentVolumeClaim data"}, e.keeping(1, e.install("shop", failing, "--cleanup-on-fail")...))
	assert.Equal(t, []string{"configmap/one"}, e.objects())
	assert.Contains(t, e.claims(), "data")
}

func TestRollbackFromAFreshHomeGivesBackWhatWasAdopted(t *testing.T) {
	const theirs = "---\n{apiVersion: v1, kind: Secret, metadata: {name: theirs} }\n"
	t.Parallel()
	for name, adopt := range map[string]func(*env){
		"by a release": func(e *env) {
			e.ok("deploy", e.shop(config("one", "2").with(theirs)), "--take-ownership")
			e.otherMachine().ok("deploy", e.shop(config("one", "3").with(theirs)))
		},
		"by a release that was added": func(e *env) {
			e.ok("deploy", e.shop(config("one", "1"), config("two", "1").with(theirs)), "--take-ownership")
		},
		"by a deploy that was killed": func(e *env) {
			e.start("deploy", e.shop(app("one", "gated").with(theirs)), "--take-ownership").awaitSaying("waiting for Deployment").kill()
			e.kubectl("delete", "lease", "-n", e.state, "--all")
			e.Cleanup(func() { e.ok("recover") })
		},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t).withoutDaemon()
			e.ok("deploy", e.shop(config("one", "1")))
			e.apply(theirs)
			uid := e.uid("secret/theirs")
			adopt(e)
			e.otherMachine().ok("rollback", "shop", "--to", "1", "--yes")
			assert.Equal(t, uid, e.uid("secret/theirs"))
			assert.NotContains(t, e.jsonpath("secret/theirs", "{.metadata.annotations}"), "meta.helm.sh")
		})
	}
}

func TestValuesThatHelmGaveAreReused(t *testing.T) {
	e := newEnv(t).withStorage()
	db := func(values string) component {
		return component{name: "shop", values: values, objects: `{{ if .Values.persistence }}
` + claimNamed("data") + `{{ end }}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: shop}, data: {value: "{{ .Values.persistence }} {{ .Values.size }}"} }
`}
	}
	e.helmInstall(filepath.Join(e.shop(db("")), "shop"), chartutil.Values{"persistence": true})
	before := e.claims()

	assert.Contains(t, e.ok("deploy", e.shop(db(""))).stderr, "keeps the values that another tool gave it (persistence)")
	// Helm rewrites a record when one of its own upgrades fails, and drops the fields that it does not know.
	deployed, err := e.helmStorage().Deployed("shop")
	require.NoError(t, err)
	require.NoError(t, e.helmStorage().Update(deployed))

	for _, step := range []struct {
		args []string
		want string
	}{
		{[]string{"deploy", e.shop(db("size: 2"))}, "true 2"},
		{[]string{"deploy", e.shop(db(""))}, "true "},
		{[]string{"rollback", "shop", "--to", "0", "--yes"}, "true "},
		{[]string{"deploy", e.shop(db("size: 3"))}, "true 3"},
		{e.install("shop", db(""), "--set", "size=4"), "true 4"},
		{e.install("shop", db("")), "true 4"},
		{[]string{"deploy", e.shop(db("size: 5")), "--reset-values"}, " 5"},
		{[]string{"deploy", e.shop(db(""))}, " "},
	} {
		e.otherMachine().ok(step.args...)
		assert.Equal(t, step.want, e.value("shop"), step.args)
	}
	assert.Equal(t, before, e.claims())
}
