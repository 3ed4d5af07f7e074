package urlcred

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSchemesAreFoundAsByTheirPattern(t *testing.T) {
	random, parts := rand.New(rand.NewPCG(1, 1)), strings.Split("a|Z|7|+|.|-|_|@|[|é| |:|/|://|://", "|")
	for range 5000 {
		var text strings.Builder
		for range random.IntN(12) {
			text.WriteString(parts[random.IntN(len(parts))])
		}
		var want []Span
		for _, match := range scheme.FindAllStringIndex(text.String(), -1) {
			want = append(want, Span{match[0], match[1]})
		}
		require.Equal(t, want, findSchemes(text.String()), text.String())
	}
}

func TestEachNameOfTheParameterPatternHoldsAStem(t *testing.T) {
	names := append(regexp.MustCompile(`[a-z]{3,}`).FindAllString(parameter.String(), -1), "API_KEY", "accesskey", "\u017fig", "to\u212aen")
	for _, name := range names {
		text := "/?" + name + "=x"
		assert.Equal(t, parameter.MatchString(text), FindParameters(text) != nil, name)
	}
}
