package secret

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/decklog/decklog/events"
)

// digest hashes a secret's content after a UID. The secret's own is in no event, so no password can be guessed against the result.
func digest(uid types.UID, s *corev1.Secret) string {
	return events.Hash(fmt.Appendf(nil, "%s%s\n%s", uid, s.Data[dataKey], s.Data[noteKey]))
}

// Instance returns what events hold of a secret's UID, or "" for no secret. It does not give the UID away.
func Instance(s *corev1.Secret) string {
	if s == nil || s.UID == "" {
		return ""
	}
	return events.Hash([]byte("instance\n" + s.UID))[:12]
}

// IsAdopted reports whether the secret is the one that an event of any version has identified.
func (s *Stored) IsAdopted(recorded string) bool {
	return recorded != "" && (recorded == s.AdoptedAs || recorded == s.contentHash)
}
