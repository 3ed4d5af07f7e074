package e2e

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	udiff "github.com/aymanbagabas/go-udiff"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/action"
	"helm.sh/helm/v3/pkg/chart/loader"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/decklog/decklog/daemon/diff"
)

var (
	upgradeCases = flag.Int("upgrade.cases", 456, "how many objects TestGeneratedUpgrades draws")
	upgradeSeed  = flag.Uint64("upgrade.seed", 1, "the seed of those objects")
)

// casesPerChart is how many generated objects share a chart, and so the cost of its commands.
const casesPerChart = 76

// TestGeneratedUpgrades takes generated objects from one version of a chart to another and back, while controllers add to them and people edit them.
//   - After each upgrade, rollback and repair, an object is what a fresh create gives, plus what the controllers have added.
//   - No valid object, and no change from one to another, needs a flag.
//   - drift, diff and deploy agree.
func TestGeneratedUpgrades(t *testing.T) {
	t.Parallel()
	origins := []string{"decklog", "kubectl", "helm"}
	for i := range (*upgradeCases + casesPerChart - 1) / casesPerChart {
		serverSide, origin := i%2 == 0, origins[i%len(origins)]
		t.Run(fmt.Sprintf("%d:from-%s,server-side=%t", i, origin, serverSide), func(t *testing.T) {
			g := newGeneratedChart(newEnv(t).withoutDaemon(), rand.New(rand.NewPCG(*upgradeSeed, uint64(i))), serverSide)
			g.begin(origin)
			g.each(func(c generatedCase) error { return g.actAsControllers(c, c.name) })
			g.expectAtRest(0)

			g.ok(g.install(1)...)
			g.expectAsFresh(1, "an upgrade")
			g.expectAtRest(1)

			g.expectDeployToOverwriteWhatDiffShows(g.editSome())
			g.editSome()
			g.ok("drift", "--repair", "--yes")
			g.expectAsFresh(1, "a repair")

			g.ok("rollback", "shop", "--yes", "--to=1")
			g.expectAsFresh(0, "a rollback")
			assert.Empty(t, g.drift())
			g.ok("remove", "shop", "--yes")
		})
	}
}

// generatedChart is a release of generated objects.
type generatedChart struct {
	*env
	random     *rand.Rand
	serverSide bool
	cases      []generatedCase
	dynamic    dynamic.Interface
	charts     [2]string
	// fresh holds, for each version, each object as a create and the controllers leave it.
	fresh [2]map[string]string
}

func newGeneratedChart(e *env, random *rand.Rand, serverSide bool) *generatedChart {
	config := rest.CopyConfig(e.cluster.Config)
	config.WarningHandler = rest.NoWarnings{}
	g := &generatedChart{env: e, random: random, serverSide: serverSide, dynamic: dynamic.NewForConfigOrDie(config)}
	e.createNamespace(e.ns)
	e.apply(strings.Replace(widgetCRD, "x-kubernetes-preserve-unknown-fields: true", schemaOfWidgets, 1))
	e.kubectl("wait", "--for=condition=established", "crd/"+e.widgets())
	kinds := kindTemplates(e.ns)
	for i := range casesPerChart {
		kind := kinds[i%len(kinds)]
		g.cases = append(g.cases, generateCase(random, kind, fmt.Sprintf("%s-%s-%d", e.ns, kind.name, i)))
	}
	for version := range g.charts {
		g.charts[version] = e.chartOf(component{objects: g.manifest(version)})
		g.fresh[version] = g.collect(func(c generatedCase) (string, error) { return g.createFresh(c, version) })
	}
	return g
}

func (g *generatedChart) manifest(version int) string {
	var documents []string
	for _, c := range g.cases {
		documents = append(documents, c.versions[version], strings.ReplaceAll(c.kind.beside, "$NAME", c.name))
	}
	// A comment tells kubectl that this is not JSON, and a space tells Helm that two braces are no action.
	return "# generated\n" + strings.ReplaceAll(strings.Join(documents, "\n---\n"), "{{", "{ {")
}

func (g *generatedChart) install(version int, flags ...string) []string {
	return append([]string{"install", "shop", g.charts[version], "-n", g.ns, fmt.Sprint("--server-side=", g.serverSide)}, flags...)
}

// begin makes the first version with some tool, and has decklog take it on.
func (g *generatedChart) begin(origin string) {
	var flags []string
	switch origin {
	case "kubectl":
		g.kubectl("apply", "-f", g.write("objects.yaml", g.manifest(0)))
		flags = []string{"--take-ownership"}
	case "helm":
		chart, err := loader.Load(g.charts[0])
		require.NoError(g, err)
		install := action.NewInstall(g.helm())
		install.ReleaseName = "shop"
		install.Namespace = g.ns
		install.DisableOpenAPIValidation = true
		_, err = install.Run(chart, nil)
		require.NoError(g, err)
	}
	g.ok(g.install(0, flags...)...)
}

func (g *generatedChart) client(c generatedCase) dynamic.ResourceInterface {
	resource, _ := schema.ParseResourceArg(c.kind.resource)
	if c.kind.isClusterWide {
		return g.dynamic.Resource(*resource)
	}
	return g.dynamic.Resource(*resource).Namespace(g.ns)
}

// collect returns a text for each case, by its name.
func (g *generatedChart) collect(of func(generatedCase) (string, error)) map[string]string {
	g.Helper()
	texts := map[string]string{}
	for _, c := range g.cases {
		text, err := of(c)
		require.NoError(g, err, "%s\n%s", c.versions[0], c.versions[1])
		texts[c.name] = text
	}
	return texts
}

func (g *generatedChart) each(do func(generatedCase) error) {
	g.Helper()
	g.collect(func(c generatedCase) (string, error) { return "", do(c) })
}

// createFresh creates one version of an object under another name, without decklog, and returns what becomes of it.
func (g *generatedChart) createFresh(c generatedCase, version int) (string, error) {
	twin := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(c.versions[version]), twin); err != nil {
		return "", err
	}
	twin.SetName(fmt.Sprint(c.name, "-fresh", version))
	if _, err := g.client(c).Create(g.Context(), twin, metav1.CreateOptions{}); err != nil {
		return "", err
	}
	if err := g.actAsControllers(c, twin.GetName()); err != nil {
		return "", err
	}
	content, err := g.content(c, twin.GetName())
	return content, errors.Join(err, g.client(c).Delete(g.Context(), twin.GetName(), metav1.DeleteOptions{}))
}

// actAsControllers does to an object what its controllers would, and waits for the one that the sandbox has.
func (g *generatedChart) actAsControllers(c generatedCase, name string) error {
	if c.kind.name == "aggregated" {
		g.await("the rules of "+name, func() bool {
			role, err := g.env.client.RbacV1().ClusterRoles().Get(g.Context(), name, metav1.GetOptions{})
			return err == nil && len(role.Rules) > 0
		})
	}
	err := g.patchAs("marker", c, name, types.MergePatchType, "metadata: {annotations: {theirs: x}}")
	if c.kind.name == "custom" {
		applied := fmt.Sprintf("apiVersion: %s.example.com/v1, kind: Widget, %s", g.ns, c.kind.added)
		return errors.Join(err, g.patchAs("operator", c, name, types.ApplyPatchType, applied))
	}
	return errors.Join(err,
		g.patchAs("operator", c, name, types.StrategicMergePatchType, c.kind.added),
		g.patchAs("kube-controller-manager", c, name, types.MergePatchType, c.kind.scaled, "scale"))
}

func (g *generatedChart) patchAs(manager string, c generatedCase, name string, patchType types.PatchType, fields string, subresource ...string) error {
	if fields == "" {
		return nil
	}
	patch, err := yaml.YAMLToJSON([]byte("{" + fields + "}"))
	if err == nil {
		_, err = g.client(c).Patch(g.Context(), name, patchType, patch, metav1.PatchOptions{FieldManager: manager}, subresource...)
	}
	return err
}

// incidental matches the lines of an object that the server allocates, and the marks of the tools that have made it.
var incidental = regexp.MustCompile(`(?m)^ *((- )?(clusterIP|nodePort|healthCheckNodePort|meta.helm.sh/\S+|app.kubernetes.io/managed-by|\S+/revision|\S+.generation): .*|- 127\..*)\n`)

// content returns a live object as YAML, less what tells it from another that was made of the same text.
func (g *generatedChart) content(c generatedCase, name string) (string, error) {
	live, err := g.client(c).Get(g.Context(), name, metav1.GetOptions{})
	if err != nil {
		return "", err
	}
	annotations, labels := live.GetAnnotations(), map[string]string{"some": "label"}
	delete(annotations, corev1.LastAppliedConfigAnnotation)
	maps.Copy(labels, live.GetLabels())
	delete(live.Object, "status")
	delete(live.Object, "metadata")
	live.SetAnnotations(annotations)
	live.SetLabels(labels)
	putTheirsLast(live.Object)
	// The server spells out a StatefulSet's partition of 0 only if it also chooses the strategy's type.
	if partition, found, _ := unstructured.NestedInt64(live.Object, "spec", "updateStrategy", "rollingUpdate", "partition"); found && partition == 0 {
		unstructured.RemoveNestedField(live.Object, "spec", "updateStrategy", "rollingUpdate")
	}
	text, err := yaml.Marshal(live.Object)
	return incidental.ReplaceAllString(string(text), ""), err
}

// putTheirsLast moves a controller's item to the end of each list, since its place among the chart's is nobody's promise.
func putTheirsLast(value any) {
	isTheirs := func(item any) int {
		if fields, _ := item.(map[string]any); item == "THEIRS" || fields["name"] == "THEIRS" || fields["id"] == "THEIRS" {
			return 1
		}
		return 0
	}
	switch value := value.(type) {
	case map[string]any:
		for _, field := range value {
			putTheirsLast(field)
		}
	case []any:
		slices.SortStableFunc(value, func(a, b any) int { return isTheirs(a) - isTheirs(b) })
		for _, item := range value {
			putTheirsLast(item)
		}
	}
}

func (g *generatedChart) contents() map[string]string {
	return g.collect(func(c generatedCase) (string, error) { return g.content(c, c.name) })
}

func (g *generatedChart) expectAsFresh(version int, after string) {
	g.Helper()
	live := g.contents()
	for _, c := range g.cases {
		if difference := udiff.Unified("fresh", "live", g.fresh[version][c.name], live[c.name]); difference != "" {
			g.Errorf("after %s, %s is not as a fresh one:\n%s\nfirst:  %s\nsecond: %s", after, c.name, difference, c.versions[0], c.versions[1])
			g.fresh[version][c.name] = live[c.name] // so that it is reported once
		}
	}
}

// expectAtRest checks that what controllers have done is no drift, and that a deploy leaves it.
func (g *generatedChart) expectAtRest(version int) {
	g.Helper()
	g.each(func(c generatedCase) error {
		if !strings.Contains(c.versions[version], "LoadBalancer") {
			return nil
		}
		return g.patchAs("balancer", c, c.name, types.MergePatchType, "status: {loadBalancer: {ingress: [{hostname: localhost}]}}", "status")
	})
	assert.Empty(g, g.drift())
	assert.NotContains(g, g.ok(g.install(version, "--diff")...).stdout, "upgrade")
	assert.Contains(g, g.ok(g.install(version)...).stdout, "\n1 chart unchanged.")
	g.ok(g.install(version, "--force")...)
	g.expectAsFresh(version, "a forced deploy of the same chart")
}

// editSome has people edit about half of the objects, and checks that drift finds just those. It returns their names.
func (g *generatedChart) editSome() []string {
	g.Helper()
	g.each(func(c generatedCase) error {
		if len(c.kind.edits) == 0 || g.random.IntN(2) == 0 {
			return nil
		}
		patchType := types.StrategicMergePatchType
		if c.kind.name == "custom" {
			patchType = types.MergePatchType
		}
		err := g.patchAs("kubectl-patch", c, c.name, patchType, c.kind.edits[g.random.IntN(len(c.kind.edits))])
		if apierrors.IsInvalid(err) {
			return nil // it does not fit this object
		}
		return err
	})
	edited := differing(g.fresh[1], g.contents())
	var found []string
	for _, d := range decode[[]diff.Drifts](g.env, g.ok("drift", "-o", "json").stdout)[0].Drift {
		found = append(found, d.Object.Name)
	}
	require.NotEmpty(g, edited)
	g.expectSameObjects(edited, found, "edited, and found by drift")
	return edited
}

// expectDeployToOverwriteWhatDiffShows checks that a deploy changes only objects that have drifted, and just those that its
// diff shows. On the server's side, and for a Secret's key on either, it fails on an edit unless it is forced, and the dry run says so.
func (g *generatedChart) expectDeployToOverwriteWhatDiffShows(edited []string) {
	g.Helper()
	var shown, inConflict []string
	beyondSecrets := false
	for _, o := range decode[diff.Package](g.env, g.ok(g.install(1, "--diff", "-o", "json")...).stdout).Releases[0].Objects {
		shown = append(shown, o.Object.Name)
		if strings.Contains(strings.Join(o.Warnings, " "), `conflict with "kubectl-patch"`) {
			inConflict = append(inConflict, o.Object.Name)
			beyondSecrets = beyondSecrets || o.Object.Kind != "Secret"
		}
	}
	assert.Subset(g, edited, shown)
	require.Equal(g, g.serverSide, beyondSecrets)

	before := g.contents()
	if len(inConflict) > 0 {
		g.exits(1, g.install(1, "--on-failure=keep")...)
		changed := differing(before, g.contents())
		g.expectSameObjects(shown, slices.Concat(changed, inConflict), "shown by diff, and changed by a deploy or else in conflict")
	}
	g.ok(g.install(1, "--force-conflicts")...)
	g.expectSameObjects(shown, differing(before, g.contents()), "shown by diff, and changed by a forced deploy")
}

// expectSameObjects compares two lists of names, and shows how each object that is not in both as often differs from a fresh one.
func (g *generatedChart) expectSameObjects(a, b []string, what string) {
	g.Helper()
	live := g.contents()
	for _, c := range g.cases {
		inA, inB := slices.Index(a, c.name), slices.Index(b, c.name)
		if (inA < 0) != (inB < 0) || inB >= 0 && slices.Contains(b[inB+1:], c.name) {
			g.Errorf("%s: %s: %t, and %t\n%s\n%s", c.name, what, inA >= 0, inB >= 0, udiff.Unified("fresh", "live", g.fresh[1][c.name], live[c.name]), c.versions[1])
		}
	}
}

func differing(a, b map[string]string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(a)), func(name string) bool { return a[name] == b[name] })
}
