package flagset

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/spf13/pflag"

	"github.com/decklog/decklog/cli/internal/flagvalue"
	"github.com/decklog/decklog/daemon/load"
)

// downloadFlags are the flags that say how install gets its chart.
type downloadFlags struct {
	settings load.ChartDownload
	verify   bool
	keyring  string
}

func (f *downloadFlags) addFlags(flags *pflag.FlagSet) {
	s := &f.settings
	flags.StringVar(&s.Username, "username", "", "the `user` to log in as at the chart's repository or registry")
	flags.StringVar(&s.Password, "password", "", "the `password` of --username")
	flags.BoolVar(&s.PassCredentials, "pass-credentials", false, "also send the login to any other host that an index, a redirect or an oci:// dependency names (alias --pass-credentials-all)")
	flags.AddFlag(flagvalue.Alias(flags.Lookup("pass-credentials"), "pass-credentials-all"))
	flags.StringVar(&s.CAFile, "ca-file", "", "the `file` of the certificate authority of the chart's server")
	flags.StringVar(&s.CertFile, "cert-file", "", "the `file` of a client certificate for the chart's server")
	flags.StringVar(&s.KeyFile, "key-file", "", "the `file` of the key of --cert-file")
	flags.BoolVar(&s.InsecureSkipTLSVerify, "insecure-skip-tls-verify", false, "accept any certificate from the chart's server")
	flags.BoolVar(&s.PlainHTTP, "plain-http", false, "reach a registry without TLS")
	flags.StringVar(&s.RegistryConfig, "registry-config", "", "the `file` of registry logins (default Helm's)")
	flags.StringVar(&s.RepositoryConfig, "repository-config", "", "the `file` of named repositories (default Helm's)")
	flags.StringVar(&s.RepositoryCache, "repository-cache", "", "read a named repository's index from this `folder` of Helm's (default download the index)")
	flags.StringVar(&s.ContentCache, "content-cache", "", "keep downloaded charts in this `folder`, as Helm 4 does (default keep none)")
	flags.BoolVar(&f.verify, "verify", false, "refuse the chart unless a key in --keyring has signed it")
	flags.StringVar(&f.keyring, "keyring", "", "the `file` of public keys for --verify (default pubring.gpg in $GNUPGHOME or ~/.gnupg)")
}

// download returns the settings that the flags ask for.
func (f *downloadFlags) download() load.ChartDownload {
	settings := f.settings
	if f.verify {
		gnupg := cmp.Or(os.Getenv("GNUPGHOME"), filepath.Join(os.Getenv("HOME"), ".gnupg"))
		settings.Keyring = cmp.Or(f.keyring, filepath.Join(gnupg, "pubring.gpg"))
	}
	return settings
}
