package inventory

import (
	"errors"

	"github.com/decklog/decklog/projector/secret"
)

// Decoded returns what the secrets say, less those that are mangled.
func (s Secrets) Decoded() (all []*secret.Stored, _ error) {
	for i := range s.items {
		stored, err := secret.Decode(&s.items[i])
		if errors.Is(err, secret.ErrMangled) {
			continue
		} else if err != nil {
			return nil, err
		}
		all = append(all, stored)
	}
	return all, nil
}
