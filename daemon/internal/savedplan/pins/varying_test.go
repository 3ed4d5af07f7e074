package pins

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/daemon/internal/kube/compare"
)

func TestAVaryingFieldIsHeldToItsSteadyEnds(t *testing.T) {
	key := home.DigestKey("a key")
	with := func(value any) *unstructured.Unstructured {
		return &unstructured.Unstructured{Object: compare.Fields{"field": value}}
	}
	for name, c := range map[string]struct {
		first, second, deployed any
		fits                    bool
	}{
		"another time":           {"# 1701\ndb=staging", "# 1791\ndb=staging", "# 20000\ndb=staging", true},
		"another line after it":  {"# 1701\ndb=staging", "# 1791\ndb=staging", "# 1702\ndb=product", false},
		"another command":        {[]any{"sh", "migrate 1"}, []any{"sh", "migrate 2"}, []any{"sh", "destroy 3"}, false},
		"another argument":       {[]any{"sh", "migrate 1"}, []any{"sh", "migrate 2"}, []any{"sh", "migrate 33"}, true},
		"a text that is shorter": {"one two 1", "one two 2", "one", false},
		"no text":                {"one two 1", "one two 2", nil, false},
		"a password":             {"aXy", "aZy", "bcde", true},
		"a number":               {int64(1), int64(2), int64(3), true},
	} {
		t.Run(name, func(t *testing.T) {
			first := with(c.first)
			pin := pinRendered(key, Rendered{first, Varying(first, with(c.second))})
			assert.Equal(t, c.fits, pin.digestOf(key, with(c.deployed)) == pin.Digest)
		})
	}
}
