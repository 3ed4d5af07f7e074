package secret

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/decklog/decklog/events"
)

// AdoptedAs returns what an event holds to identify a secret that was adopted. Unlike [Fingerprint]
// it covers the secret's UID, which is in no event, so that no password can be guessed against it.
func AdoptedAs(s *corev1.Secret) string {
	return events.Hash(fmt.Appendf(nil, "%s%s\n%s", s.UID, s.Data[dataKey], s.Data[noteKey]))
}

// IsAdopted reports whether the secret is the one that an event has identified,
// by [AdoptedAs] or, as earlier versions did, by its [Fingerprint].
func (s *Stored) IsAdopted(recorded string) bool {
	return recorded != "" && (recorded == s.AdoptedAs || recorded == s.Fingerprint)
}
