package spelling

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestHowCloseAWordIs(t *testing.T) {
	for _, test := range []struct {
		word, choice   string
		nearMiss, slip bool
	}{
		{"CLIAM", "CLAIM", true, true},
		{"DB_PASWORD", "DB_PASSWORD", true, true},
		{"DB-PASSWORD", "DB_PASSWORD", true, true},
		{"replica_count", "replicaCount", true, true},
		{"replica", "replicas", true, true},
		{"DRI", "DIR", true, true},
		{"ZARF_VAR_CLAIM", "CLAIM", true, true},
		{"TF_VAR_x", "X", true, true},
		{"ZARF_VAR_OTHER", "CLAIM", false, false},
		{"DB_PASSWD", "DB_PASSWORD", true, false},
		{"persistance", "persistence", true, false},
		{"API_URL", "APP_URL", true, false},
		{"DB_HOST", "DB_PORT", false, false},
		{"DB1_HOST", "DB2_HOST", false, false},
		{"ENV", "DNS", false, false},
		{"api", "app", false, false},
		{"db", "dbs", false, false},
	} {
		choices := []string{"unrelated", test.choice}
		assert.Equal(t, test.nearMiss, NearMiss(test.word, choices) == test.choice, "near miss: %s", test.word)
		assert.Equal(t, test.slip, Slip(test.word, choices) == test.choice, "slip: %s", test.word)
	}
}

func TestLettersBoundTheDistanceFromBelow(t *testing.T) {
	random, letters := rand.New(rand.NewPCG(1, 1)), []rune("abcdeABéÉ_1")
	word := func() string {
		runes := make([]rune, random.IntN(7))
		for i := range runes {
			runes[i] = letters[random.IntN(len(letters))]
		}
		return string(runes)
	}
	for range 5000 {
		a, b := word(), word()
		assert.LessOrEqual(t, nameOf(a).leastDistance(nameOf(b)), distance(a, b), "%q and %q", a, b)
	}
}
