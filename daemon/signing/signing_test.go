package signing_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hiddeco/sshsig"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/decklog/decklog/daemon/signing"
)

var message = []byte("a head\n")

func keygen(t *testing.T, args ...string) {
	t.Helper()
	out, err := exec.Command("ssh-keygen", append([]string{"-q"}, args...)...).CombinedOutput()
	require.NoError(t, err, "%s", out)
}

// newKey returns the path of a private key.
func newKey(t *testing.T, args ...string) string {
	path := filepath.Join(t.TempDir(), "key")
	keygen(t, append([]string{"-f", path, "-t", "ed25519", "-N", ""}, args...)...)
	return path
}

func textOf(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func saved(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func signedBy(t *testing.T, key string) []byte {
	t.Helper()
	signer, err := signing.LoadSignerContext(t.Context(), key)
	require.NoError(t, err)
	signature, err := signer.Sign(t.Context(), message)
	require.NoError(t, err)
	return signature
}

// verdicts returns whether OpenSSH and decklog accept a signature by ci@example.com.
func verdicts(t *testing.T, signers string, signature []byte) (theirs, ours bool) {
	file := saved(t, signers)
	verify := exec.Command("ssh-keygen", "-Y", "verify", "-n", "decklog", "-I", "ci@example.com", "-f", file, "-s", saved(t, string(signature)))
	verify.Stdin = bytes.NewReader(message)
	allowed, err := signing.ReadAllowed(file)
	if err == nil {
		_, err = allowed.Verify(message, signature, time.Now())
	}
	return verify.Run() == nil, err == nil
}

// startAgent runs an agent that has some keys.
func startAgent(t *testing.T, keys ...string) {
	dir, err := os.MkdirTemp("", "agent") //nolint:usetesting // a socket's path is short
	require.NoError(t, err)
	socket := filepath.Join(dir, "s")
	agent := exec.Command("ssh-agent", "-D", "-a", socket)
	require.NoError(t, agent.Start())
	t.Cleanup(func() { _, _, _ = agent.Process.Kill(), agent.Wait(), os.RemoveAll(dir) })
	t.Setenv("SSH_AUTH_SOCK", socket)
	require.Eventually(t, func() bool { return exec.Command("ssh-add", keys...).Run() == nil }, time.Minute, 10*time.Millisecond)
}

func TestOpenSSHAcceptsEachKindOfKey(t *testing.T) {
	for _, args := range [][]string{{"-t", "ed25519"}, {"-t", "ecdsa"}, {"-t", "rsa", "-b", "2048"}, {"-t", "rsa", "-b", "2048", "-m", "PEM"}} {
		key := newKey(t, args...)
		startAgent(t, key)
		fromWindows := saved(t, "\ufeff"+strings.ReplaceAll(strings.TrimSpace(textOf(t, key)), "\n", "\r\n"))
		for _, path := range []string{key, key + ".pub", fromWindows} {
			theirs, ours := verdicts(t, "ci@example.com "+textOf(t, key+".pub"), signedBy(t, path))
			assert.True(t, theirs && ours, "%s, %s: OpenSSH %t, decklog %t", args, path, theirs, ours)
		}
	}
}

func TestOpenSSHAcceptsACertificateOfEachKindOfKey(t *testing.T) {
	authority := newKey(t)
	for _, args := range [][]string{{"-t", "ed25519"}, {"-t", "ecdsa"}, {"-t", "rsa", "-b", "2048"}} {
		key := newKey(t, args...)
		startAgent(t, key) // it has only the key
		keygen(t, "-s", authority, "-I", "id", "-n", "ci@example.com", key+".pub")
		signatures := [][]byte{signedBy(t, key+"-cert.pub")}
		startAgent(t, key)
		for _, signature := range append(signatures, signedBy(t, key+"-cert.pub")) {
			theirs, ours := verdicts(t, "ci@example.com cert-authority "+textOf(t, authority+".pub"), signature)
			assert.True(t, theirs && ours, "%s: OpenSSH %t, decklog %t", args, theirs, ours)
		}
	}
}

func TestASignatureWithSHA1DoesNotCountAndIsNoDamage(t *testing.T) {
	key, authority := newKey(t, "-t", "rsa", "-b", "2048"), newKey(t)
	keygen(t, "-s", authority, "-I", "id", "-n", "ci@example.com", key+".pub")
	private, err := ssh.ParsePrivateKey([]byte(textOf(t, key)))
	require.NoError(t, err)
	certificate, _, _, _, err := ssh.ParseAuthorizedKey([]byte(textOf(t, key+"-cert.pub")))
	require.NoError(t, err)
	signer, err := ssh.NewCertSigner(certificate.(*ssh.Certificate), private)
	require.NoError(t, err)
	signature, err := sshsig.Sign(bytes.NewReader(message), signer, sshsig.HashSHA512, signing.Namespace)
	require.NoError(t, err)

	line := "ci@example.com cert-authority " + textOf(t, authority+".pub")
	theirs, _ := verdicts(t, line, sshsig.Armor(signature))
	assert.False(t, theirs)
	allowed, err := signing.ReadAllowed(saved(t, line))
	require.NoError(t, err)
	_, err = allowed.Verify(message, sshsig.Armor(signature), time.Now())
	require.ErrorIs(t, err, signing.ErrNotAllowed)
	assert.ErrorContains(t, err, "SHA-1")
}

func TestAllowedSignersMeanWhatTheyMeanToOpenSSH(t *testing.T) {
	key, authority := newKey(t), newKey(t)
	keygen(t, "-s", authority, "-I", "id", "-n", "ci@example.com", "-V", "-1h:+1h", key+".pub")
	expired := newKey(t)
	keygen(t, "-s", authority, "-I", "id", "-n", "ci@example.com", "-V", "-2h:-1h", expired+".pub")
	startAgent(t, key, expired)
	plain, certified := signedBy(t, key), signedBy(t, key+"-cert.pub")
	forGit := exec.Command("ssh-keygen", "-Y", "sign", "-n", "git", "-f", key)
	forGit.Stdin = bytes.NewReader(message)
	otherUse, err := forGit.Output()
	require.NoError(t, err)

	for _, tt := range []struct {
		line      string
		signature []byte
		accepted  bool
	}{
		{"# a comment\n\nci@example.com KEY", plain, true},
		{`"ci@example.com,other name" KEY`, plain, true},
		{"ci@example.com AUTHORITY", plain, false},
		{"ci@example.com KEY", otherUse, false},
		{`ci@example.com namespaces="git" KEY`, plain, false},
		{`ci@example.com namespaces="git,deck*" KEY`, plain, true},
		{`ci@example.com namespaces="*,!decklog" KEY`, plain, false},
		{"ci@example.com namespaces=\"git\" KEY\nci@example.com KEY", plain, true},
		{`ci@example.com valid-after="20200101",valid-before="209901011200Z" KEY`, plain, true},
		{`ci@example.com valid-before="20200101" KEY`, plain, false},
		{`ci@example.com valid-after="20990101120000" KEY`, plain, false},
		{"ci@example.com no-such-option KEY", plain, false},
		{"KEY", plain, false},
		{"ci@example.com no-such-option KEY\nci@example.com KEY", plain, true},
		{`ci@example.com namespaces="git",namespaces="decklog" KEY`, plain, false},
		{`ci@example.com namespaces=decklog KEY`, plain, false},
		{`ci@example.com valid-after="20200101UTC" KEY`, plain, true},
		{"!ci@example.com KEY", plain, false},
		{"ci@example.com,!*@example.com KEY", plain, false},
		{"*@example.com cert-authority AUTHORITY", certified, true},
		{"*@example.org cert-authority AUTHORITY", certified, false},
		{"*@example.com cert-authority AUTHORITY", signedBy(t, expired+"-cert.pub"), false},
		{"*@example.com cert-authority KEY", plain, false},
		{"ci@example.com AUTHORITY", certified, false},
	} {
		signers := strings.NewReplacer("KEY", textOf(t, key+".pub"), "AUTHORITY", textOf(t, authority+".pub")).Replace(tt.line)
		theirs, ours := verdicts(t, signers, tt.signature)
		assert.Equal(t, []bool{tt.accepted, tt.accepted}, []bool{theirs, ours}, tt.line)
	}
}

func TestAKeyThatCannotBeUsedSaysWhy(t *testing.T) {
	key, locked := newKey(t), newKey(t, "-N", "a passphrase", "-a", "1")
	startAgent(t, newKey(t))
	for path, cause := range map[string]string{
		key + ".gone": "no such file", key + ".pub": "the SSH agent lacks the key SHA256:", locked: "has a passphrase, and the SSH agent lacks",
		saved(t, "words"): "neither a private nor a public", saved(t, textOf(t, key)[:200]): "if ssh-add takes it", textOf(t, key): "give the path",
	} {
		_, err := signing.LoadSignerContext(t.Context(), path)
		require.ErrorContains(t, err, cause)
		assert.NotContains(t, err.Error(), "PRIVATE KEY")
	}
}
