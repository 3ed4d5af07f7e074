package fetch

import (
	"cmp"
	"errors"

	"helm.sh/helm/v3/pkg/repo"
)

// Client holds the settings of Helm's download flags. The zero value uses only
// what helm repo add and helm registry login have stored.
type Client struct {
	Username, Password string
	// PassCredentials sends the credentials to any host that a repository's index or a redirect names, and to the registries of dependencies.
	PassCredentials bool

	CAFile, CertFile, KeyFile string
	InsecureSkipTLSVerify     bool
	// PlainHTTP reaches a registry without TLS.
	PlainHTTP bool

	// RegistryConfig and RepositoryConfig replace Helm's files.
	RegistryConfig, RepositoryConfig string
	// RepositoryCache, if set, is the folder in which helm repo update left the
	// indexes of the configured repositories. They are then not downloaded.
	RepositoryCache string
	// ContentCache, if set, is a folder of charts by their digests, shared with Helm 4.
	ContentCache string

	// Keyring, if set, holds the public keys, one of which must have signed the chart.
	Keyring string
}

func (c Client) validate() error {
	switch {
	case (c.CertFile == "") != (c.KeyFile == ""):
		return errors.New("--cert-file and --key-file go together; give both")
	case c.Username == "" && c.Password != "":
		return errors.New("--password needs --username")
	}
	return nil
}

// forDependency returns the client for a dependency in a repository. As in Helm,
// the credentials and TLS settings are not meant for it.
func (c Client) forDependency() Client {
	return Client{
		PlainHTTP: c.PlainHTTP, RegistryConfig: c.RegistryConfig, RepositoryConfig: c.RepositoryConfig,
		RepositoryCache: c.RepositoryCache, ContentCache: c.ContentCache,
	}
}

// forAnotherRegistry returns the client for a registry that a chart names, and the user has not.
func (c Client) forAnotherRegistry() Client {
	if !c.PassCredentials {
		c.Username, c.Password = "", ""
	}
	return c
}

// entry returns the client's credentials and TLS settings as those of a repository.
func (c Client) entry(address string) *repo.Entry {
	return &repo.Entry{
		URL: address, Username: c.Username, Password: c.Password, PassCredentialsAll: c.PassCredentials,
		CAFile: c.CAFile, CertFile: c.CertFile, KeyFile: c.KeyFile, InsecureSkipTLSverify: c.InsecureSkipTLSVerify,
	}
}

// withDefaults returns a repository's settings, with those of another where it has none.
func withDefaults(e, defaults repo.Entry) *repo.Entry {
	if e.Username == "" {
		e.Username, e.Password = defaults.Username, defaults.Password
	}
	if e.CertFile == "" {
		e.CertFile, e.KeyFile = defaults.CertFile, defaults.KeyFile
	}
	e.CAFile = cmp.Or(e.CAFile, defaults.CAFile)
	e.PassCredentialsAll = e.PassCredentialsAll || defaults.PassCredentialsAll
	e.InsecureSkipTLSverify = e.InsecureSkipTLSverify || defaults.InsecureSkipTLSverify
	return &e
}
