package change

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/release"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/decklog/decklog/daemon/internal/helm/change/data"
	"github.com/decklog/decklog/daemon/internal/helm/history"
	"github.com/decklog/decklog/daemon/internal/helm/manifest"
	"github.com/decklog/decklog/daemon/internal/kube/health"
	"github.com/decklog/decklog/daemon/internal/kube/merge"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

func config(name, value string) string {
	return yamlOf("ConfigMap", name, "", "data: {a: '"+value+"'}")
}

func statefulSet(replicas int, policy string) string {
	return yamlOf("StatefulSet", "db", "", fmt.Sprintf(
		"spec: {replicas: %d, persistentVolumeClaimRetentionPolicy: {%s}, volumeClaimTemplates: [{metadata: {name: v}}], template: {spec: {containers: []}}}", replicas, policy))
}

func hookOf(kind, name, event string) string {
	return yamlOf(kind, name, "annotations: {helm.sh/hook: "+event+"}", "")
}

func named(kind, name string) events.Object {
	return events.Object{Kind: kind, Namespace: "ns", Name: name}
}

var (
	one, two = config("one", "1"), config("two", "1")
	kept     = yamlOf("ConfigMap", "kept", "annotations: {helm.sh/resource-policy: keep}", "")
	claim    = yamlOf("PersistentVolumeClaim", "data", "", "")
	password = yamlOf("Secret", "password", "", "")
	// database mounts the claim, and reads the password.
	database = yamlOf("Deployment", "db", "",
		"spec: {template: {spec: {containers: [{envFrom: [{secretRef: {name: password}}]}], volumes: [{persistentVolumeClaim: {claimName: data}}]}}}")
	backup    = yamlOf("Pod", "backup", "", "spec: {containers: [], volumes: [{persistentVolumeClaim: {claimName: data}}]}")
	setClaims = yamlOf("PersistentVolumeClaim", "v-db-0", "", "") + yamlOf("PersistentVolumeClaim", "v-db-1", "", "")
	widgets   = yamlOf("CustomResourceDefinition", "widgets.example.com", "", "spec: {group: example.com, names: {kind: Widget}}")
	widget    = yamlOf("Widget", "w", "", "")
	// operated is a claim that the widget's operator has made.
	operated = yamlOf("PersistentVolumeClaim", "operated", "ownerReferences: [{apiVersion: example.com/v1, kind: Widget, name: w}]", "")

	deleteData = Task{Policy: events.Policy{DeleteData: true}}
	rollback   = Task{Operation: events.Rollback, Step: events.Step{StepRef: events.StepRef{Kind: events.StepRollback}}}
	adoptedTwo = Recorded{Adopted: []events.Object{named("ConfigMap", "two")}}
)

func with(task Task, edit func(*Task)) Task {
	edit(&task)
	return task
}

// charts returns what the checks of the releases web and db have rendered.
func charts(ofWeb, ofDB []events.Object) *Charts {
	return &Charts{releases: map[events.Release]checkedChart{web: {objects: object.SetOf(ofWeb)}, db: {objects: object.SetOf(ofDB)}}}
}

type row struct {
	scenario
	want string
}

func checkRows(t *testing.T, compute func(*scenario, *testing.T) *Change, rows map[string]row) {
	for name, r := range rows {
		t.Run(name, func(t *testing.T) { assert.Equal(t, r.want, sketch(compute(&r.scenario, t))) })
	}
}

func TestWhatBecomesOfARevisionsObjects(t *testing.T) {
	takeOwnership := Task{Options: spec.ChartOptions{TakeOwnership: true}}
	nameOfTwo := []events.Object{named("ConfigMap", "two")}
	checkRows(t, (*scenario).revise, map[string]row{
		"an install":                 {scenario{next: one + two}, "create one, create two"},
		"an edit":                    {scenario{stored: []string{one + two}, next: config("one", "2") + two}, "update one"},
		"one that was deleted":       {scenario{stored: []string{one}, next: one, gone: []string{"one"}}, "create one"},
		"nobody's":                   {scenario{next: one, live: one}, "update one, adopt one, FOREIGN one!"},
		"nobody's, taken":            {scenario{next: one, live: one, task: takeOwnership}, "update one, adopt one"},
		"marked for it beforehand":   {scenario{next: one, edited: one}, "adopt one"},
		"another chart's":            {scenario{next: two, ofDB: two}, "update two, adopt two, FOREIGN two!"},
		"another's since":            {scenario{stored: []string{two}, next: two, ofDB: two}, "update two, FOREIGN two!"},
		"one that another gives up":  {scenario{next: two, ofDB: two, task: Task{Charts: charts(nameOfTwo, nil)}}, "update two, adopt two"},
		"one that both want":         {scenario{next: two, ofDB: two, task: Task{Charts: charts(nameOfTwo, nameOfTwo)}}, "update two, adopt two, FOREIGN two!"},
		"nobody's, in a rollback":    {scenario{stored: []string{one + two, one}, next: one + two, live: two, task: rollback}, "update two, FOREIGN two!"},
		"the same, adopted once":     {scenario{stored: []string{one + two, one}, next: one + two, live: two, task: with(rollback, func(t *Task) { t.Recorded = adoptedTwo })}, "update two, adopt two"},
		"its own, less its marks":    {scenario{stored: []string{two}, next: two, live: two, task: rollback}, "update two"},
		"a hook whose name is taken": {scenario{next: one, hooks: hookOf("ConfigMap", "two", "post-install"), live: two}, "create one, HOOK two!"},
		"a hook of an unknown kind":  {scenario{next: one, hooks: hookOf("Gadget", "g", "post-install")}, "create one, HOOK g!"},
		"a kind that is not served":  {scenario{next: yamlOf("Gadget", "g", "", "")}, "create g, UNSERVED g!"},
	})
}

func TestWhatBecomesOfTheObjectsThatARevisionDrops(t *testing.T) {
	dropsTwo := func(s scenario) scenario {
		s.stored, s.next = []string{one + two}, one
		return s
	}
	undoAdoption := with(rollback, func(t *Task) { t.Recorded = adoptedTwo })
	undoKept := with(rollback, func(t *Task) { t.Originals = []Original{{named("ConfigMap", "kept"), []byte("{}")}} })
	controlled := yamlOf("ConfigMap", "two", "ownerReferences: [{apiVersion: v1, kind: Pod, name: p, controller: true}]", "")
	checkRows(t, (*scenario).revise, map[string]row{
		"the release's own":            {dropsTwo(scenario{}), "delete two"},
		"only a failed revision's":     {scenario{stored: []string{one}, failed: one + two, next: one}, "delete two"},
		"only the ledger's":            {scenario{stored: []string{one}, next: one, edited: two, task: Task{Recorded: Recorded{Objects: adoptedTwo.Adopted}}}, "delete two"},
		"one that is gone":             {dropsTwo(scenario{gone: []string{"two"}}), "forget two"},
		"another release's by now":     {dropsTwo(scenario{ofDB: two}), "forget two"},
		"one without its marks":        {dropsTwo(scenario{live: two}), "keep two"},
		"one that moves to another":    {dropsTwo(scenario{task: Task{Charts: charts(nil, adoptedTwo.Adopted)}}), "keep two"},
		"a controller's, since":        {scenario{stored: []string{one + two, one}, next: one, edited: controlled}, "forget two"},
		"one that its policy keeps":    {scenario{stored: []string{one + kept}, next: one}, "keep kept"},
		"the same, a revision later":   {scenario{stored: []string{one + kept, one}, next: one}, ""},
		"an adopted one, dropped":      {dropsTwo(scenario{task: Task{Recorded: adoptedTwo}}), "delete two"},
		"adopted by a failed revision": {scenario{stored: []string{one}, failed: one + two, next: one, task: Task{Recorded: adoptedTwo}}, ""},
		"an adopted one, undone":       {dropsTwo(scenario{task: undoAdoption}), "give back two"},
		"adopted and kept, undone":     {scenario{stored: []string{one + kept}, next: one, task: undoKept}, "give back kept"},

		"a CRD":                       {scenario{stored: []string{widgets}}, "delete widgets.example.com, LOSS widgets.example.com"},
		"a CRD with its resource":     {scenario{stored: []string{widgets + widget}}, "delete w, delete widgets.example.com, LOSS widgets.example.com"},
		"a CRD in use":                {scenario{stored: []string{widgets}, live: widget}, "delete widgets.example.com, IN USE!, LOSS widgets.example.com"},
		"a CRD in use, in a rollback": {scenario{stored: []string{widgets}, live: widget, task: rollback}, ""},
	})
}

func TestStoredDataGoesOnlyWhenAskedFor(t *testing.T) {
	undo := with(deleteData, func(t *Task) { t.Step = events.Step{StepRef: events.StepRef{Kind: events.StepRollback}, Cleanup: true} })
	atTheEnd := with(deleteData, func(t *Task) { t.Step.Kind = events.StepDeleteData })
	adopted := with(deleteData, func(t *Task) { t.Recorded.Adopted = []events.Object{named("PersistentVolumeClaim", "data")} })
	scaled := func(task Task) scenario {
		return scenario{stored: []string{statefulSet(2, "whenScaled: Delete")}, next: statefulSet(1, "whenScaled: Delete"), live: setClaims, task: task}
	}
	hooked := func(task Task) scenario {
		return scenario{stored: []string{one}, next: config("one", "2"), hooks: hookOf("PersistentVolumeClaim", "data", "pre-upgrade"), task: task}
	}
	checkRows(t, (*scenario).revise, map[string]row{
		"a claim":                     {scenario{stored: []string{claim}}, "keep data"},
		"a claim, when asked":         {scenario{stored: []string{claim}, task: deleteData}, "delete later data, LOSS data"},
		"the same, at the end":        {scenario{stored: []string{claim}, task: atTheEnd}, "delete data, LOSS data"},
		"the same, undoing a failure": {scenario{stored: []string{claim}, task: undo}, "keep data"},
		"the same, adopted":           {scenario{stored: []string{claim}, task: adopted}, "keep data"},
		"the same, mounted by others": {scenario{stored: []string{claim}, live: backup, task: deleteData}, "keep data"},
		"the same, still in use":      {scenario{stored: []string{claim + database}, next: database, task: deleteData}, "keep data"},

		"a database":             {scenario{stored: []string{claim + password + database}}, "delete db, keep data, keep password"},
		"a database, when asked": {scenario{stored: []string{claim + password + database}, task: deleteData}, "delete db, delete later data, delete later password, LOSS data, LOSS password"},
		"a Secret on its own":    {scenario{stored: []string{password}}, "delete password"},

		"an owner of a claim":        {scenario{stored: []string{widget}, live: operated}, "keep w"},
		"an owner of unseen claims":  {scenario{stored: []string{widget}, cluster: fakeCluster{forbidden: "PersistentVolumeClaim"}}, "keep w"},
		"a set that retains":         {scenario{stored: []string{statefulSet(2, "")}, live: setClaims}, "delete db"},
		"a set that deletes":         {scenario{stored: []string{statefulSet(2, "whenDeleted: Delete")}, live: setClaims}, "keep db"},
		"a scale down":               {scaled(Task{}), "update db, retain v-db-1"},
		"a scale down, when asked":   {scaled(deleteData), "update db, scale away v-db-1, LOSS v-db-1"},
		"a hook's claim":             {hooked(Task{}), "update one"},
		"a hook's claim, when asked": {hooked(deleteData), "update one, LOSS data"},
	})

	retained := scaled(Task{})
	assert.True(t, data.RetainsWhenScaled(retained.revise(t).Writes[0].Want))
	dropped := scenario{stored: []string{claim + password + database}}
	assert.Equal(t, map[string]string{data.KeptWithAnnotation: "data"}, dropped.revise(t).Leftovers.Objects[2].Annotations)
}

func TestHazardsOfAWrite(t *testing.T) {
	selecting := func(app string) string {
		return yamlOf("Deployment", "web", "", "spec: {selector: {matchLabels: {app: "+app+"}}}")
	}
	refused := func(refusal error, before, after string) scenario {
		return scenario{stored: []string{before}, next: after, cluster: fakeCluster{refusals: map[string]error{"web": refusal}}}
	}
	edit := func(refusal error) scenario { return refused(refusal, config("web", "1"), config("web", "2")) }
	invalid := func(why string) error {
		return apierrors.NewInvalid(schema.GroupKind{}, "web", field.ErrorList{field.Invalid(field.NewPath("data"), "", why)})
	}
	forbidden := func(why string) error { return apierrors.NewForbidden(schema.GroupResource{}, "web", errors.New(why)) }
	conflict := merge.Conflicts{{Editor: merge.Editor{Manager: "kubectl-edit"}}}
	noise := make([]byte, 900<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	large := func(_, next *history.Revision) { next.Chart.Files = []*chart.File{{Name: "blob", Data: noise}} }
	checkRows(t, (*scenario).revise, map[string]row{
		"a conflict":                       {edit(conflict), "update web, CONFLICT web!"},
		"an invalid object":                {edit(invalid("too long")), "update web, REFUSED web!"},
		"a field that is called immutable": {edit(invalid("field is immutable")), "update web, IMMUTABLE web!"},
		"a selector":                       {refused(invalid("no"), selecting("a"), selecting("b")), "update web, IMMUTABLE web!"},
		"a selector, for a reader":         {refused(forbidden("the user cannot patch"), selecting("a"), selecting("b")), "update web, IMMUTABLE web"},
		"a selector that the server takes": {refused(nil, selecting("a"), selecting("b")), "update web"},
		"a quota":                          {edit(forbidden("exceeded quota")), "update web, REFUSED web"},
		"a webhook that is down":           {edit(apierrors.NewInternalError(errors.New("down"))), "update web, REFUSED web"},
		"a namespace that is yet to be":    {refused(apierrors.NewNotFound(schema.GroupResource{}, "ns"), "", config("web", "1")), "create web"},
		"a chart too large for its record": {scenario{next: one, edit: large}, "create one, TOO LARGE!"},
		"replacing, on the server's side":  {scenario{stored: []string{one}, next: one, task: Task{Policy: events.Policy{ForceReplace: true}}}, "FLAGS!"},
	})
}

func TestOnlyAChangeWithNothingToDoIsEmpty(t *testing.T) {
	account := hookOf("ServiceAccount", "account", "pre-install")
	for name, c := range map[string]struct {
		scenario
		why string
	}{
		"nothing":                 {},
		"kept data":               {scenario: scenario{stored: []string{one + claim, one}}},
		"a value that is unread":  {scenario{edit: func(_, next *history.Revision) { next.Config = spec.Values{"a": 1} }}, ContentChanged},
		"the chart's version":     {scenario{edit: func(_, next *history.Revision) { next.Chart.Metadata.Version = "2.0.0" }}, ContentChanged},
		"a hook":                  {scenario{hooks: account, edit: func(last, _ *history.Revision) { last.Hooks = nil }}, ContentChanged},
		"what is rendered":        {scenario{stored: []string{config("one", "0")}}, ContentChanged},
		"a failure since":         {scenario{failed: one}, "its revision 2 is failed"},
		"--force":                 {scenario{task: Task{Policy: events.Policy{Force: true}}}, "--force asks"},
		"another tool's revision": {scenario{edit: func(last, _ *history.Revision) { last.Labels = nil }}, "another tool or package"},
		"a label of the record":   {scenario{edit: func(_, next *history.Revision) { next.Labels = map[string]string{"team": "a"} }}, "the labels"},
		"a description":           {scenario{task: Task{Options: spec.ChartOptions{Description: "hotfix"}}}, "the description"},
		"an edited field":         {scenario{edited: config("one", "edited")}, "its objects are not as deployed"},
		"a deleted object":        {scenario{gone: []string{"one"}}, "its objects are not as deployed"},
		"a leftover":              {scenario{stored: []string{one + two, one}}, "its objects are not as deployed"},
		"an object not ready":     {scenario{cluster: fakeCluster{notReady: true}}, "it is not ready"},
		"a hook that is there":    {scenario: scenario{hooks: account}},
		"a hook that is gone":     {scenario{hooks: account, gone: []string{"account"}}, "the objects of its hooks"},
	} {
		if c.next = one; c.stored == nil {
			c.stored = []string{one}
		}
		got := c.revise(t)
		assert.Equal(t, c.why == "", got.IsEmpty(), name)
		assert.Contains(t, got.Why, c.why, name)
	}
}

func TestWhatAnUninstallDeletes(t *testing.T) {
	prune := Task{Operation: events.Prune}
	script := hookOf("ConfigMap", "script", "pre-install")
	sharer := (&scenario{hooks: script}).revision(t, 1, "", release.StatusDeployed)
	sharer.Name = "green"
	surplus := Task{Recorded: Recorded{KeptData: []events.Object{named("PersistentVolumeClaim", "v-db-1")}}}
	checkRows(t, (*scenario).uninstall, map[string]row{
		"the objects of every revision": {scenario{stored: []string{two, one}}, "delete one, delete two"},
		"one that its policy keeps":     {scenario{stored: []string{kept}}, "keep kept"},
		"one that was to be kept":       {scenario{stored: []string{kept}, edited: config("kept", "1")}, "keep kept"},
		"another release's":             {scenario{stored: []string{two}, ofDB: two}, "forget two"},
		"adopted, and listed":           {scenario{stored: []string{two}, task: Task{Recorded: adoptedTwo}}, "delete two"},
		"adopted, in an undo":           {scenario{stored: []string{two}, task: Task{Operation: events.Rollback, Recorded: adoptedTwo}}, "give back two"},
		"one that a chart takes":        {scenario{stored: []string{two}, task: Task{Operation: events.Prune, Charts: charts(nil, adoptedTwo.Adopted)}}, "keep two"},

		"a hook":                     {scenario{stored: []string{""}, hooks: script}, "delete script"},
		"a hook that others use":     {scenario{stored: []string{""}, hooks: script, cluster: fakeCluster{others: []*history.Revision{sharer}}}, "keep script"},
		"a hook with a password":     {scenario{stored: []string{""}, hooks: hookOf("Secret", "password", "pre-install")}, "keep password"},
		"a CRD in use, in a prune":   {scenario{stored: []string{widgets}, live: widget, task: prune}, "delete widgets.example.com, LOSS widgets.example.com, IN USE!"},
		"a CRD in use, in a removal": {scenario{stored: []string{widgets}, live: widget}, "keep widgets.example.com"},

		"a database":                {scenario{stored: []string{claim + password + database}}, "delete db, delete data, delete password, LOSS data, LOSS password"},
		"a database, in a prune":    {scenario{stored: []string{claim + password + database}, task: prune}, "delete db, keep data, keep password"},
		"a claim that others mount": {scenario{stored: []string{claim}, live: backup}, "keep data"},
		"a claim that was retained": {scenario{stored: []string{statefulSet(1, "")}, live: setClaims, task: surplus}, "delete db, delete v-db-1, LOSS v-db-1"},
	})
}

func TestWhichHooksARemovalLeavesToOthers(t *testing.T) {
	shared, own := named("ConfigMap", "shared"), named("ConfigMap", "own")
	role := events.Object{Kind: "ClusterRole", Name: "own"}
	users := hookUsers{byObject: map[events.Object]events.Release{shared: {Namespace: "ns", Name: "green"}}}
	assert.Contains(t, users.whyStays(shared), "ns/green")
	assert.Empty(t, users.whyStays(role))

	users.namespace = "ns"
	assert.Empty(t, users.whyStays(own))
	assert.Contains(t, users.whyStays(role), "you may not read")
}

func TestDeletionRounds(t *testing.T) {
	objects := map[string]string{
		"web":     yamlOf("Deployment", "web", "", "spec: {template: {spec: {containers: []}}}"),
		"files":   strings.Replace(database, "name: db", "name: files", 1),
		"db":      statefulSet(1, ""),
		"data":    claim,
		"service": yamlOf("Service", "service", "", ""),
		"webhook": "{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: webhook}}",
	}
	for going, want := range map[string]string{
		"webhook service web":    "webhook service web",
		"service db data":        "service db data",
		"webhook service db web": "webhook web, service db",
		"files web":              "web, files",
		"web data":               "web, data",
	} {
		var leftovers []Leftover
		for name := range strings.FieldsSeq(going) {
			live := manifest.Parse("", objects[name]).Documents()[0].Unstructured
			leftovers = append(leftovers, Leftover{Subject: health.Subject{Object: object.NameOf(live), Seen: live}})
		}
		var got []string
		for _, round := range DeletionRounds(leftovers) {
			var names []string
			for _, l := range round {
				names = append(names, l.Name)
			}
			got = append(got, strings.Join(names, " "))
		}
		assert.Equal(t, want, strings.Join(got, ", "), going)
	}
}

func TestWhatCountsAsDrift(t *testing.T) {
	replicas := func(n string) string { return yamlOf("Deployment", "web", "", "spec: {replicas: "+n+"}") }
	ignoring := func(paths, value string) string {
		return yamlOf("ConfigMap", "one", "annotations: {decklog.dev/ignore-drift: '"+paths+"'}", "data: {a: '"+value+"'}")
	}
	autoscaler := yamlOf("HorizontalPodAutoscaler", "web", "", "spec: {scaleTargetRef: {kind: Deployment, name: web}}")
	for name, c := range map[string]row{
		"nothing":                  {scenario{stored: []string{one}}, "leave"},
		"an edit":                  {scenario{stored: []string{one}, edited: config("one", "2")}, "update data.a"},
		"a field of others":        {scenario{stored: []string{one}, edited: yamlOf("ConfigMap", "one", "", "data: {a: '1', b: theirs}")}, "leave"},
		"a deletion":               {scenario{stored: []string{one}, gone: []string{"one"}}, "create"},
		"an ignored field":         {scenario{stored: []string{ignoring("data.a", "1")}, edited: ignoring("data.a", "2")}, "leave"},
		"an ignored deletion":      {scenario{stored: []string{ignoring("true", "1")}, gone: []string{"one"}}, "leave"},
		"a scale":                  {scenario{stored: []string{replicas("1")}, edited: replicas("5")}, "update spec.replicas"},
		"an autoscaler's":          {scenario{stored: []string{replicas("1")}, edited: replicas("5"), live: autoscaler}, "leave"},
		"the chart's autoscaler's": {scenario{stored: []string{replicas("1") + autoscaler}, gone: []string{"web"}, edited: replicas("5")}, "leave"},
		"claims that are retained": {scenario{stored: []string{statefulSet(1, "whenScaled: Delete")}, edited: statefulSet(1, "whenScaled: Retain"), live: setClaims}, "leave"},
	} {
		h, task := c.build(t, events.StepRepair)
		found, err := NewPlanner(&c.cluster, task, h, nil).Drift(t.Context(), h.Deployed(), false, func(events.Object) bool { return true })
		require.NoError(t, err, name)
		got := actionWords[found[0].Action]
		for _, edited := range found[0].Fields {
			got += " " + edited.Path.String()
		}
		assert.Equal(t, c.want, got, name)
	}
}
