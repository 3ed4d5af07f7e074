package flagset

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/load"
)

func TestDownloadFlags(t *testing.T) {
	t.Setenv("GNUPGHOME", "keys")
	for line, want := range map[string]load.ChartDownload{
		"--keyring unused":         {},
		"--verify":                 {Keyring: filepath.Join("keys", "pubring.gpg")},
		"--verify --keyring given": {Keyring: "given"},

		"--username u --password p --pass-credentials --plain-http":         {Username: "u", Password: "p", PassCredentials: true, PlainHTTP: true},
		"--ca-file a --cert-file b --key-file c --insecure-skip-tls-verify": {CAFile: "a", CertFile: "b", KeyFile: "c", InsecureSkipTLSVerify: true},
		"--registry-config a --repository-config b --repository-cache c":    {RegistryConfig: "a", RepositoryConfig: "b", RepositoryCache: "c"},
		"--content-cache d": {ContentCache: "d"},
	} {
		var f downloadFlags
		flags := pflag.NewFlagSet("", pflag.ContinueOnError)
		f.addFlags(flags)
		require.NoError(t, flags.Parse(strings.Fields(line)))
		assert.Equal(t, want, f.download(), line)
	}
}
