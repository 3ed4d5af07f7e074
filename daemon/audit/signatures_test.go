package audit_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/audit"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/daemon/signing"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
)

// newSigner returns a function that signs a home's head, and a verifier that allows only its key.
func newSigner(t *testing.T) (sign func(*operation.Home), verifier audit.Verifier) {
	key := filepath.Join(t.TempDir(), "key")
	require.NoError(t, exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key).Run())
	public, err := os.ReadFile(key + ".pub")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(key+".allowed", append([]byte("ci "), public...), 0o600))
	signer, err := signing.LoadSignerContext(t.Context(), key)
	require.NoError(t, err)
	verifier.Signers, err = signing.ReadAllowed(key + ".allowed")
	require.NoError(t, err)
	return func(home *operation.Home) {
		require.NoError(t, (&operation.Runner{Home: home, Signer: signer}).SignHead(t.Context()))
	}, verifier
}

func TestSignaturesCoverWhatCameBeforeThem(t *testing.T) {
	t.Parallel()
	sign, verifier := newSigner(t)
	signAsOutsider, _ := newSigner(t)
	home := newHome(t, "shop", "shop")
	unsigned := func() string {
		result, err := verifier.Home(t.Context(), home)
		if err == nil {
			return "none"
		}
		require.ErrorIs(t, err, audit.ErrUnproven)
		return result.Signatures.Unsigned.String()
	}
	assert.Equal(t, "events 1 to 2", unsigned())
	sign(home)
	sign(home)
	assert.EqualValues(t, 3, headOf(t, home).Head.Seq, "a signed head is not signed again")
	assert.Equal(t, "none", unsigned())

	require.NoError(t, appendNotes(t.Context(), home, "shop"))
	signAsOutsider(home)
	assert.Equal(t, "events 4 to 5", unsigned())
	sign(home)
	assert.Equal(t, "none", unsigned())

	result, err := verifier.Copy(t.Context(), export(t, home, 1, 4, 5, 6), true)
	require.ErrorIs(t, err, audit.ErrUnproven)
	assert.Equal(t, "event 1", result.Signatures.Unsigned.String(), "a signature reaches back only to a gap")
}

func TestARewrittenChainFailsItsSignature(t *testing.T) {
	t.Parallel()
	sign, verifier := newSigner(t)
	home := newHome(t, "shop", "blog")
	sign(home)

	var forged []byte
	var head events.Head
	for e, err := range home.Ledger.Events(t.Context(), ledger.Query{}) {
		require.NoError(t, err)
		e.Data = bytes.Replace(e.Data, []byte("true"), []byte("false"), 1)
		e, err = e.Seal(e.Ledger, head, e.Time)
		require.NoError(t, err)
		forged, head = append(append(forged, e.Bytes()...), '\n'), e.Head()
	}
	file := filepath.Join(t.TempDir(), "forged.jsonl")
	require.NoError(t, os.WriteFile(file, forged, 0o600))
	_, err := audit.Verifier{}.Copy(t.Context(), file, false)
	require.NoError(t, err, "the chain alone cannot show it")
	result, err := verifier.Copy(t.Context(), file, false)
	require.ErrorIs(t, err, ledger.ErrDamaged)
	assert.Contains(t, result.Fault, "event 2 had another hash when it was signed")
}

func TestARestoredLedgersSignatureCoversItsParent(t *testing.T) {
	t.Parallel()
	sign, verifier := newSigner(t)
	dir := t.TempDir()
	_, err := audit.RestoreFile(t.Context(), dir, export(t, newHome(t, "shop", "blog"), 1, 2), audit.RestoreOptions{})
	require.NoError(t, err)
	restored, err := operation.OpenHome(t.Context(), dir)
	require.NoError(t, err)
	sign(restored)
	for _, seqs := range [][]uint64{{1, 2, 3, 4}, {2, 3, 4}} {
		_, err = verifier.Copy(t.Context(), export(t, restored, seqs...), true)
		assert.NoError(t, err, seqs)
	}
}
