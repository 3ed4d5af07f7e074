package guarantee

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/decklog/decklog/cli/internal/sandbox"
	"github.com/decklog/decklog/events"
)

func TestLossOfStoredDataIsReportedUnlessItWasAskedFor(t *testing.T) {
	claim := subject("persistentvolumeclaims", "shop", "data")
	set := sandbox.Subject{Resource: appsv1.SchemeGroupVersion.WithResource("statefulsets"), Namespace: "shop", Name: "db"}
	database := sandbox.Subject{Resource: schema.GroupVersionResource{Group: "example.com", Resource: "databases"}, Namespace: "shop", Name: "db"}
	crd := sandbox.Subject{Resource: schema.GroupVersionResource{Resource: "customresourcedefinitions"}, Name: "databases.example.com"}
	ownedBy := func(apiVersion, kind, name string) []byte {
		return fmt.Appendf(nil, `{"metadata":{"ownerReferences":[{"apiVersion":%q,"kind":%q,"name":%q}]}}`, apiVersion, kind, name)
	}
	deleting := func(s sandbox.Subject) func(*recorder) {
		return func(r *recorder) {
			r.create(database)
			r.write("patch", configMap, ownedBy("example.com/v1", "Database", "db"))
			r.write("create", claim, ownedBy("v1", "ConfigMap", "web"))
			r.write("delete", s, nil)
		}
	}
	setWith := func(policy, verb, body string) func(*recorder) {
		return func(r *recorder) {
			r.write("create", set, []byte(`{"spec":{"replicas":2,"volumeClaimTemplates":[{}],"persistentVolumeClaimRetentionPolicy":{"`+policy+`":"Delete"}}}`))
			r.write(verb, set, []byte(body))
		}
	}
	for name, c := range map[string]struct {
		act   func(*recorder)
		loses bool
	}{
		"a claim":                     {deleting(claim), true},
		"a volume":                    {deleting(subject("persistentvolumes", "", "disk")), true},
		"a claim's owner":             {deleting(configMap), true},
		"that owner's owner":          {deleting(database), true},
		"its CRD":                     {deleting(crd), true},
		"a claim's namespace":         {deleting(subject("namespaces", "", "shop")), true},
		"an object that owns nothing": {deleting(subject("configmaps", "shop", "other")), false},
		"a set that deletes claims":   {setWith("whenDeleted", "delete", ""), true},
		"a set that retains them":     {setWith("whenScaled", "delete", ""), false},
		"scaling down":                {setWith("whenScaled", "patch", `{"spec":{"replicas":1}}`), true},
		"a smaller set in its place":  {setWith("whenScaled", "create", `{"spec":{"persistentVolumeClaimRetentionPolicy":{"whenScaled":"Delete"}}}`), true},
		"scaling up":                  {setWith("whenScaled", "patch", `{"spec":{"replicas":3}}`), false},
		"scaling down, and retaining": {setWith("whenScaled", "patch", `{"spec":{"replicas":1,"persistentVolumeClaimRetentionPolicy":{"whenScaled":"Retain"}}}`), false},
	} {
		for _, start := range []events.OperationStarted{
			{Kind: events.Deploy}, {Kind: events.Rollback}, {Kind: events.Prune}, {Kind: events.Repair},
			{Kind: events.Remove}, {Kind: events.Deploy, Policy: events.Policy{DeleteData: true}},
		} {
			r := install(t)
			r.append("op2", start)
			r.append("op2", events.StepStarted{Step: applyStep, Try: 1})
			c.act(r)
			const report = "(?m)^" + string(RecoveryDoesNoHarm) + ": .*stored data.*nobody had asked for"
			if asked := start.Kind == events.Remove || start.Policy.DeleteData; c.loses && !asked {
				assert.Regexp(t, report, lines(Check(r.Evidence)), "%s in a %s", name, start.Kind)
			} else {
				assert.NotRegexp(t, report, lines(Check(r.Evidence)), "%s in a %s", name, start.Kind)
			}
		}
	}
}
