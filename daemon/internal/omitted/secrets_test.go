package omitted

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/daemon/spec"
)

func TestASecretThatWasGivenMustBeGivenAgain(t *testing.T) {
	earlier := []string{".db.password", "WORD"}
	for name, test := range map[string]struct {
		now     spec.Secrets
		refusal string
		after   []string
	}{
		"a variable":         {spec.Secrets{Needed: []string{"WORD"}}, "give --set WORD=VALUE", earlier},
		"a value":            {spec.Secrets{Needed: []string{".db.password"}}, "give --set-values db.password=VALUE", earlier},
		"a value, by a map":  {spec.Secrets{Needed: []string{".db"}}, "db.password", earlier},
		"a value, by all":    {spec.Secrets{Needed: []string{"."}}, "db.password", earlier},
		"others are needed":  {spec.Secrets{Needed: []string{"WOR", ".d", ".db.user"}}, "", earlier},
		"given, and another": {spec.Secrets{Needed: []string{""}, Given: []string{".db.password", "KEY"}}, "", []string{".db.password", "KEY", "WORD"}},
		"emptied":            {spec.Secrets{Needed: []string{".db"}, Reset: []string{".db.password"}}, "", []string{"WORD"}},
	} {
		if err := CheckSecrets(earlier, test.now); test.refusal == "" {
			assert.NoError(t, err, name)
		} else {
			assert.ErrorContains(t, err, test.refusal, name)
		}
		assert.Equal(t, test.after, GivenAfter(earlier, test.now), name)
	}
}
