package data

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestJudgeScaling(t *testing.T) {
	set := func(whenScaled, more string) *unstructured.Unstructured {
		return liveObject(t, "apps/v1", "StatefulSet", "metadata: {name: db, namespace: shop}, spec: {volumeClaimTemplates: [{metadata: {name: data}}], "+
			"persistentVolumeClaimRetentionPolicy: {whenScaled: "+whenScaled+"}, "+more+"}")
	}
	three := set("Delete", "replicas: 3")
	claims := stores{seen: []store{claimNamed("data-db-0"), claimNamed("data-db-1"), claimNamed("data-db-2"), claimNamed("data-other-7")}}
	for name, c := range map[string]struct {
		live, after *unstructured.Unstructured
		around      stores
		consent     bool
		want        []string
	}{
		"as many pods":            {live: three, after: three, around: claims},
		"more pods":               {live: three, after: set("Delete", "replicas: 4"), around: claims},
		"fewer pods":              {live: three, after: set("Delete", "replicas: 2"), around: claims, want: []string{"data-db-2 stays=true"}},
		"fewer pods, by default":  {live: three, after: set("Delete", ""), around: claims, want: []string{"data-db-1 stays=true", "data-db-2 stays=true"}},
		"later ordinals":          {live: three, after: set("Delete", "replicas: 3, ordinals: {start: 1}"), around: claims, want: []string{"data-db-0 stays=true"}},
		"fewer pods, when asked":  {live: three, after: set("Delete", "replicas: 2"), around: claims, consent: true, want: []string{"data-db-2 stays=false"}},
		"a policy that retains":   {live: three, after: set("Retain", "replicas: 1"), around: claims},
		"retained before":         {live: set("Retain", "replicas: 2"), after: set("Delete", "replicas: 2"), around: claims, want: []string{"data-db-2 stays=true"}},
		"retained, and used anew": {live: set("Retain", "replicas: 2"), after: three, around: claims},
		"created over orphans":    {after: set("Delete", ""), around: claims, want: []string{"data-db-1 stays=true", "data-db-2 stays=true"}},
		"created with every pod":  {after: three, around: claims},
		"created, and retaining":  {after: set("Retain", ""), around: claims},
		"unseen claims":           {live: three, after: set("Delete", "replicas: 2"), around: stores{partial: true}, want: []string{"db stays=true"}},
	} {
		var got []string
		if risksClaims(c.live, c.after) {
			for _, j := range judgeScaling(c.after, c.live != nil && losesPods(c.live, c.after), c.around, c.consent) {
				got = append(got, fmt.Sprintf("%s stays=%t", j.Name, j.Stays))
			}
		}
		assert.Equal(t, c.want, got, name)
	}
}
