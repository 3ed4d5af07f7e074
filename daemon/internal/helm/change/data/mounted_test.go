package data

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/events"
)

func TestJudgeMounts(t *testing.T) {
	web, set := workloadNamed(t, "Deployment", "web", mountsData), workloadNamed(t, "StatefulSet", "db", "")
	podOf := func(name string) Workload {
		return workloadNamed(t, "Pod", name, "volumes: [{persistentVolumeClaim: {claimName: data-db-1}}]")
	}
	for name, c := range map[string]struct {
		claim          string
		scaledDown     events.Object
		users          []claimUser
		holds          string
		stays, lingers bool
	}{
		"another claim":           {claim: "scratch", users: []claimUser{{web, staysOn}}},
		"a workload that goes":    {claim: "data", users: []claimUser{{web, goesNow}}},
		"one that goes later":     {claim: "data", users: []claimUser{{web, goesLater}}, lingers: true},
		"one that stays":          {claim: "data", users: []claimUser{{web, staysOn}}, holds: ", which Deployment shop/web mounts", stays: true},
		"one that may change":     {claim: "data", users: []claimUser{{web, mayChange}}, holds: ", unless Deployment shop/web mounts it by then"},
		"a CronJob":               {claim: "data", users: []claimUser{{workloadNamed(t, "CronJob", "dump", mountsData), staysOn}}, holds: ", which CronJob shop/dump mounts", stays: true},
		"a set's template":        {claim: "data-db-1", users: []claimUser{{set, staysOn}}, holds: ", which StatefulSet shop/db mounts", stays: true},
		"the set that gave it up": {claim: "data-db-1", scaledDown: set.name(), users: []claimUser{{set, staysOn}, {podOf("db-1"), staysOn}}},
		"a pod beside that set":   {claim: "data-db-1", scaledDown: set.name(), users: []claimUser{{podOf("debug"), staysOn}}, holds: ", which Pod shop/debug mounts", stays: true},
	} {
		got := judgeMounts(Verdict{claims: []events.Object{claimNamed(c.claim).Object}, scaledDown: c.scaledDown}, c.users)
		assert.Equal(t, c.holds, got.Holds, name)
		assert.Equal(t, c.stays, got.Stays, name)
		assert.Equal(t, c.lingers, got.Lingers, name)
	}
}
