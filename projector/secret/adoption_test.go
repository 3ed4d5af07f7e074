package secret_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
	"github.com/decklog/decklog/projector/secret"
)

func TestAdoptionRecordsNoDigestThatTheContentAloneGives(t *testing.T) {
	s := encode(t, ready("a"))
	s.UID = "known to the cluster alone"
	stored := decode(t, s)
	recorded := secret.Adopt(&projector.Package{}, stored, nil, events.Target{}, time.Time{})[1].(events.RecordAdopted).Fingerprint
	assert.NotEqual(t, secret.Fingerprint(s), recorded)
	assert.True(t, stored.IsAdopted(recorded))
	assert.True(t, stored.IsAdopted(secret.Fingerprint(s)), "as an earlier version recorded it")

	s.Data["data"] = append(s.Data["data"], ' ')
	assert.False(t, decode(t, s).IsAdopted(recorded))
}
