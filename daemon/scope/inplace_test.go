package scope_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/scope"
)

func randomValues(random *rand.Rand, depth int) scope.Values {
	values := scope.Values{}
	for _, key := range []string{"a", "b"} {
		switch random.IntN(3 + 2*depth) {
		case 0:
		case 1:
			values[key] = nil
		case 2:
			values[key] = random.Int()
		default:
			values[key] = randomValues(random, depth-1)
		}
	}
	return values
}

func TestMergingInPlaceAgreesWithMerge(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		base, over := randomValues(random, 3), randomValues(random, 3)
		merged, filled := scope.CloneValues(base), scope.CloneValues(over)
		scope.MergeInto(merged, scope.CloneValues(over))
		scope.FillIn(filled, base)
		require.Equal(t, scope.Merge(base, over), merged)
		require.Equal(t, merged, filled)
	}
}
