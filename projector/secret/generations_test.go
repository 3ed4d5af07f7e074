package secret_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
	"github.com/decklog/decklog/projector/secret"
)

// generations returns ten, each with a text of some size that does not compress.
func generations(size int) (all []events.Generation) {
	for number := 1; number <= 10; number++ {
		p := ready("a")
		var text strings.Builder
		for text.Len() < size {
			text.WriteString(events.Hash(fmt.Append(nil, number, " ", text.Len())))
		}
		p.Definition.Package["documentation"], _ = json.Marshal(text.String())
		all = append(all, p.Content(projector.Generation{Number: number, Time: time.Unix(int64(number), 0).UTC(), By: "ci@runner"}))
	}
	return all
}

func TestGenerationsComeBackAsAnothersAndLeaveTheRecordAlone(t *testing.T) {
	s, all := encode(t, ready("a")), generations(0)
	before := secret.Fingerprint(s)
	require.NoError(t, secret.AddGenerations(s, all))
	assert.Equal(t, before, secret.Fingerprint(s))

	read, readable := secret.Generations(s)
	require.True(t, readable)
	require.Len(t, read, 10)
	assert.True(t, read[0].Definition.Components[0].Foreign)
	assert.Equal(t, all[9].Components, read[9].Components)

	again := encode(t, ready("a"))
	require.NoError(t, secret.AddGenerations(again, read))
	assert.Equal(t, s, again, "every ledger writes the same bytes")

	s.Data["decklog.generations"] = []byte("junk")
	_, readable = secret.Generations(s)
	assert.False(t, readable)
}

func TestTheOldestGenerationsMakeRoom(t *testing.T) {
	s := encode(t, ready("a"))
	require.NoError(t, secret.AddGenerations(s, generations(60<<10)))
	read, _ := secret.Generations(s)
	assert.LessOrEqual(t, len(s.Data["decklog.generations"]), 128<<10)
	require.NotEmpty(t, read)
	assert.Less(t, len(read), 10)
	assert.Equal(t, 10, read[len(read)-1].Number)

	full := encode(t, ready("a"))
	full.Data["data"] = make([]byte, corev1.MaxSecretSize-len(full.Data["decklog"]))
	assert.False(t, secret.CopyGenerations(full, s))
	require.NoError(t, secret.AddGenerations(full, generations(0)))
	read, readable := secret.Generations(full)
	assert.True(t, readable)
	assert.Empty(t, read)
}

func TestImagesMakeRoomBeforeAnyGeneration(t *testing.T) {
	all := generations(0)
	for i, large := range generations(60 << 10) {
		all[i].Components[0].Charts[0].Images = []events.RevisionImages{{Images: []string{string(large.Definition.Package["documentation"])}}}
	}
	s := encode(t, ready("a"))
	require.NoError(t, secret.AddGenerations(s, all))
	read, _ := secret.Generations(s)
	require.Len(t, read, 10)
	assert.Nil(t, read[9].Components[0].Charts[0].Images)
	assert.NotNil(t, all[9].Components[0].Charts[0].Images, "the caller's are left as they were")
}
