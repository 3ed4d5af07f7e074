package data

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/events"
)

func TestClaimsThatASecretBelongsWith(t *testing.T) {
	db := []Workload{workloadNamed(t, "Deployment", "db", mountsData+", "+readsPassword)}
	rotated := []Workload{workloadNamed(t, "Deployment", "db", mountsData)}
	set := []Workload{workloadNamed(t, "StatefulSet", "db", readsPassword)}
	own, all := object.SetOf([]events.Object{claimNamed("data").Object}), stores{seen: []store{claimNamed("data"), claimNamed("data-db-0"), claimNamed("data-db-1")}}
	for name, c := range map[string]struct {
		use    secretUse
		around stores
		noted  string
		want   []string
	}{
		"its workload's claim":         {use: secretUse{former: db, own: own}, around: all, want: []string{"data"}},
		"a set's claims":               {use: secretUse{former: set}, around: all, want: []string{"data-db-0", "data-db-1"}},
		"claims that are gone":         {use: secretUse{former: set}, noted: "data"},
		"somebody else's claim":        {use: secretUse{former: db}, around: all},
		"a Secret that it never read":  {use: secretUse{former: rotated, own: own}, around: all},
		"a Secret that was replaced":   {use: secretUse{former: db, remaining: rotated, own: own}, around: all, noted: "data"},
		"both in use, out of a chart":  {use: secretUse{former: db, remaining: db, own: own}, around: all, want: []string{"data"}},
		"revisions that were trimmed":  {around: all, noted: "data gone", want: []string{"data"}},
		"claims that may not be asked": {use: secretUse{former: set}, around: stores{unlisted: true}, want: []string{"data-db-0"}},
	} {
		secret := liveObject(t, "v1", "Secret", "metadata: {name: password, namespace: shop, annotations: {"+KeptWithAnnotation+": '"+c.noted+"'}}")
		var got []string
		for _, claim := range c.use.claimsOf(secret, c.around) {
			got = append(got, claim.Name)
		}
		assert.Equal(t, c.want, got, name)
	}
}

func TestJudgeSecret(t *testing.T) {
	weighed := func(name string, consent bool) (f Weighed) {
		f.Live = liveObject(t, "v1", claimKind, "metadata: {namespace: shop, name: "+name+"}")
		f.Verdict = judge(f.Live, stores{}, consent)
		return f
	}
	for name, c := range map[string]struct {
		others        []Weighed
		stays, manual bool
	}{
		"both claims go":            {others: []Weighed{weighed("a", true), weighed("b", true)}},
		"one stays":                 {others: []Weighed{weighed("a", true), weighed("b", false)}, stays: true},
		"one is not ours to delete": {others: []Weighed{weighed("a", true)}, stays: true, manual: true},
	} {
		got := judgeSecret([]events.Object{claimNamed("a").Object, claimNamed("b").Object}, c.others)
		assert.Equal(t, c.stays, got.Stays, name)
		assert.Equal(t, c.manual, got.Manual, name)
	}
}
