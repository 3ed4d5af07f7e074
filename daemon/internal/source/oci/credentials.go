package oci

import (
	"context"

	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"

	"github.com/decklog/decklog/daemon/internal/stall"
)

// credentialsIn looks up a registry's credentials in a store, and bounds the wait for a helper that the store runs.
func credentialsIn(store credentials.Store) auth.CredentialFunc {
	return func(ctx context.Context, host string) (auth.Credential, error) {
		ctx, watch := stall.Start(ctx, "the credential helper for "+host, stall.Limit)
		defer watch.Stop()
		// The store kills a helper when ctx ends, but goes on waiting for any process that the helper has started.
		found, err := stall.Await(ctx, func() (auth.Credential, error) { return credentials.Credential(store)(ctx, host) })
		return found, watch.Explain(err)
	}
}
