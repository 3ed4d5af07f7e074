package source

import (
	"github.com/decklog/decklog/daemon/internal/source/built"
	"github.com/decklog/decklog/daemon/internal/source/inputs"
	"github.com/decklog/decklog/daemon/internal/source/oncreate"
	"github.com/decklog/decklog/daemon/internal/source/signature"
)

// Options are the options of [Load]. The zero value selects the required and
// default components, in their own namespaces and with their default variables.
type Options struct {
	// Components are globs that select optional components. A leading "-" excludes.
	Components []string
	// Namespace replaces the package's own namespace.
	Namespace string

	// Variables sets the package's variables. Names are converted to upper case.
	Variables map[string]string
	// ValuesFiles are paths or URLs of package values. A later file takes precedence.
	ValuesFiles []string
	// SetValues are package values as key.path=value. They take precedence over the files.
	SetValues []string
	// Shared is what Variables, SetValues and CreateSet add to.
	Shared Shared

	// Flavor selects among the components that have only.flavor. Archives ignore it.
	Flavor string
	// CreateSet gives the values of build-time tokens. Archives ignore it.
	CreateSet map[string]string
	// Architecture replaces the source's own, and so selects among the components
	// that have only.cluster.architecture. Archives ignore it.
	Architecture string
	// OnCreate allows a source's onCreate actions to run. If it is nil, a selected
	// component that has one is an error. Archives ignore it: their build has run them.
	OnCreate *oncreate.Options

	// Shasum is the SHA-256 that an archive must have, in hex, or the digest of an oci:// package. For a source it is an error.
	Shasum string
	// Signature says who must have signed a built package.
	Signature signature.Policy
	// SkipValuesSchema turns off the check of the package values against their schema.
	SkipValuesSchema bool
	// SkipVersionCheck accepts a built package, or an oci:// import, that says it needs a newer Zarf than decklog follows.
	SkipVersionCheck bool
	// DisableValues makes package values an error, as Zarf's feature values=false does.
	DisableValues bool

	// TempDir is where archives, imports and downloaded files are unpacked. It is
	// created if need be. The default is [os.TempDir].
	TempDir string
	// CacheDir, if set, keeps charts from chart repositories and the files of oci://
	// imports from one load to the next.
	CacheDir string
	// OCIConcurrency is how many files of oci:// imports are pulled, or blobs pushed, at once. The default is 6.
	OCIConcurrency int
	// PlainHTTP allows a pull over HTTP from a registry that does not speak HTTPS, and has a push use HTTP.
	PlainHTTP bool
	// InsecureSkipTLSVerify accepts any certificate from a registry, a git server or a chart repository.
	InsecureSkipTLSVerify bool

	// Parallel says that the deploy will order the components by their x-needs.
	// It only decides which warnings apply.
	Parallel bool
	// Tool is the program and version that the package is recorded as deployed by.
	// The default is "decklog".
	Tool string

	// Prompt returns the value of a variable that has "prompt: true" and is not in
	// Variables. If Prompt is nil, such a variable takes its default.
	Prompt func(inputs.Variable) (string, error)
	// Warn is called with each warning about a package that has loaded. It may be nil.
	Warn func(string)
}

// Shared holds settings that may be meant for several packages, as those of a zarf-config file are.
// A name that the package has no use for is refused only if it is a slip of the pen away from one that it has.
type Shared struct {
	Variables, CreateSet map[string]string
	// Values are package values by their key.path. They take precedence over the files.
	Values map[string]string
}

func (o Options) forBuilt() built.Options {
	return built.Options{
		Architecture: o.Architecture, Shasum: o.Shasum, Signature: o.Signature,
		PlainHTTP: o.PlainHTTP, InsecureSkipTLSVerify: o.InsecureSkipTLSVerify,
	}
}
