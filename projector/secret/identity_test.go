package secret_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
	"github.com/decklog/decklog/projector/secret"
)

// contentHash is how earlier versions identified a secret that they adopted.
func contentHash(s *corev1.Secret) string {
	return events.Hash(slices.Concat(s.Data["data"], []byte("\n"), s.Data["decklog"]))
}

func TestAdoptionRecordsNoDigestThatTheContentAloneGives(t *testing.T) {
	s := encode(t, ready("a"))
	s.UID = "known to the cluster alone"
	stored := decode(t, s)
	recorded := secret.Adopt(&projector.Package{}, stored, nil, events.Target{}, time.Time{})[1].(events.RecordAdopted).Fingerprint
	assert.NotEqual(t, secret.Fingerprint(s), recorded)
	assert.True(t, stored.IsAdopted(recorded))
	assert.NotEqual(t, contentHash(s), recorded)
	assert.True(t, stored.IsAdopted(contentHash(s)), "as an earlier version recorded it")

	s.Data["data"] = append(s.Data["data"], ' ')
	assert.False(t, decode(t, s).IsAdopted(recorded))
}
