package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// applyTheirWidget makes a resource of the test's CRD as somebody other than decklog.
func (e *env) applyTheirWidget() {
	e.apply(strings.Replace(widget("{}"), "name: w", "name: theirs", 1))
}

func TestCRDThatMovesToTheCRDsFolderStays(t *testing.T) {
	e := newEnv(t)
	e.ok("deploy", e.shop(config("one", "1").with(widgetCRD)))
	first := e.uid("crd/" + e.widgets())

	moved := config("one", "2")
	moved.crds = widgetCRD
	e.ok("deploy", e.shop(moved))
	assert.Equal(t, first, e.uid("crd/"+e.widgets()))
	assert.Contains(t, e.ok("deploy", e.shop(moved)).stdout, "unchanged.")
	e.otherMachine().ok("remove", "shop", "--yes")
	assert.Equal(t, first, e.uid("crd/"+e.widgets()), "it stays like any CRD of that folder")
}

func TestCRDWithResourcesOfOthersIsNotDeleted(t *testing.T) {
	t.Parallel()
	operator := config("operator", "1").with(widgetCRD)
	for name, next := range map[string][]component{"upgrade": {config("operator", "2")}, "prune": {config("other", "1")}} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			e.ok("deploy", e.shop(operator))
			e.applyTheirWidget()

			deploy := []string{"deploy", e.shop(next...), "--prune", "--retries=0"}
			assert.Contains(t, e.exits(1, deploy...).stdout, "Widget "+e.ns+"/theirs")
			assert.NotEmpty(t, e.uid(e.widgets()+"/theirs"))
			assert.Equal(t, "1", e.value("operator"), "it stopped before it changed the release")

			e.kubectl("delete", e.widgets()+"/theirs")
			e.ok(deploy...)
			e.await("the CRD to go", func() bool { return e.uid("crd/"+e.widgets()) == "" })
		})
	}
	t.Run("removal", func(t *testing.T) {
		e := newEnv(t)
		e.ok("deploy", e.shop(operator, component{name: "resources", objects: widget("{}")}))
		e.applyTheirWidget()
		assert.Contains(t, strings.Join(e.removeKeeping(), "\n"), "Widget "+e.ns+"/theirs")
		assert.Equal(t, "theirs", e.kubectl("get", e.widgets(), "-o", "jsonpath={.items[*].metadata.name}"))
	})
}

func TestCRDGoesWithTheReleaseThatHasAllItsResources(t *testing.T) {
	e := newEnv(t)
	e.ok("deploy", e.shop(config("one", "1").with(widgetCRD)))
	e.ok("deploy", e.shop(config("one", "2").with(widgetCRD+widget("{}"))))
	assert.Contains(t, e.exits(1, "deploy", e.shop(config("one", "3").with(widget("{}")))).stdout, "Widget "+e.ns+"/w")
	e.ok("remove", "shop", "--yes")
	assert.Empty(t, e.uid("crd/"+e.widgets()))
}

func TestCRDThatARollbackSparedStopsNoLaterUpgrade(t *testing.T) {
	e := newEnv(t)
	e.ok("deploy", e.shop(config("one", "1")))
	e.ok("deploy", e.shop(config("one", "2").with(widgetCRD)))
	e.applyTheirWidget()
	assert.Contains(t, e.ok("rollback", "shop", "--yes").stderr, "stays, because of Widget "+e.ns+"/theirs")
	e.ok("deploy", e.shop(config("one", "3")))
	assert.NotEmpty(t, e.uid(e.widgets()+"/theirs"))
}

func TestDependentsOfItsResourcesDoNotKeepACRD(t *testing.T) {
	e := newEnv(t)
	e.ok("deploy", e.shop(config("one", "1").with(widgetCRD)))
	e.ok("deploy", e.shop(config("one", "1").with(widgetCRD+widget("{}"))))
	for _, names := range [][2]string{{"w", "child"}, {"child", "a-grandchild"}} {
		owned := "ownerReferences: [{apiVersion: $NS.example.com/v1, kind: Widget, name: " + names[0] + ", uid: " + e.uid(e.widgets()+"/"+names[0]) + "}]"
		e.apply(strings.Replace(widget("{}", owned), "name: w,", "name: "+names[1]+",", 1))
	}
	e.ok("remove", "shop", "--yes")
	assert.Empty(t, e.uid("crd/"+e.widgets()))
}
