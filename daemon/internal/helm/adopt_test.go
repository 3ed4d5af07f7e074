package helm

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"helm.sh/helm/v3/pkg/release"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestObjectOlderThanItsFirstRevisionWasThereBefore(t *testing.T) {
	// Revision n is written at second 10n. Those from recordedFrom on have their adoptions on record.
	for name, c := range map[string]struct {
		revisions                          []int
		recordedFrom, firstListed, created int
		want                               bool
	}{
		"older":                                    {[]int{1, 2, 3}, 3, 2, 19, true},
		"made in the same second":                  {[]int{1, 2, 3}, 3, 2, 20, false},
		"older than the release":                   {[]int{1}, 2, 1, 9, true},
		"listed by none":                           {[]int{1, 2}, 3, 0, 9, false},
		"the history before it is trimmed":         {[]int{5, 6}, 7, 5, 10, false},
		"an adoption would be on record":           {[]int{1, 3}, 1, 3, 9, false},
		"a trimmed revision may have made it":      {[]int{1, 5}, 5, 5, 30, false},
		"older than a revision that does not list": {[]int{2, 5}, 5, 5, 19, true},
	} {
		h := &history{records: map[int]*corev1.Secret{}}
		for _, version := range c.revisions {
			rel := &release.Release{Version: version, Labels: map[string]string{labelRevision: strconv.Itoa(version), labelOperation: "deploy"}}
			if version >= c.recordedFrom {
				rel.Labels[labelAdoptions] = "recorded"
			}
			h.revisions = append(h.revisions, rel)
			h.records[version] = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.Unix(int64(10*version), 0)}}
		}
		assert.Equal(t, c.want, h.predates(time.Unix(int64(c.created), 0), c.firstListed), name)
	}
}
