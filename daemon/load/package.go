package load

import (
	"cmp"
	"context"
	"strings"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/signature"
	"github.com/decklog/decklog/daemon/internal/source"
	"github.com/decklog/decklog/daemon/internal/tempdir"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

// Options are the options of [Package]. The zero value selects the required and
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
	OnCreate *OnCreate

	// Shasum is the SHA-256 that an archive must have, in hex, or the digest of an oci:// package. For a source it is an error.
	Shasum string
	// Signature says who must have signed a built package.
	Signature Signature
	// SkipValuesSchema turns off the check of the package values against their schema.
	SkipValuesSchema bool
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
	// PlainHTTP allows HTTP to a registry that does not speak HTTPS.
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
	Prompt func(Variable) (string, error)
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

// Signature holds Zarf's flags for verifying a signature. The zero value warns of a signed package, and passes all.
type Signature struct {
	// Verify is "if-possible", which is the default, "always" or "never".
	Verify string
	// Key is a public key in PEM.
	Key []byte

	// These name the certificate of a keyless signature.
	Identity, IdentityRegexp string
	Issuer, IssuerRegexp     string
	// TrustedRoot is Sigstore's JSON of the authorities and logs to trust. None are built in.
	TrustedRoot []byte
	// IgnoreTlog defaults to true for a key, and to false for a certificate.
	IgnoreTlog          *bool
	UseSignedTimestamps bool
}

// OnCreate says how a source's onCreate actions run. They are part of its build,
// so they run during [Package], and no event tells of them.
type OnCreate struct {
	// Confirm, if set, is shown all the actions before the first runs, with their
	// build-time tokens unfilled. Its error ends the load. Without it they run unasked.
	Confirm func([]events.Step) error
	// Notice, if set, is given each line of progress and of output, with secrets masked.
	Notice func(string)
	// Access leads to the cluster that the actions' commands and waits see.
	Access cluster.Access
}

// Variable describes a variable whose value is asked for.
type Variable struct {
	Name        string
	Description string
	Default     string
	// Sensitive is set if neither the default nor the answer may be shown.
	Sensitive bool
}

// Package loads the package at path: a folder that holds a zarf.yaml, such a file
// itself, or what Zarf has built: a .tar or .tar.zst archive, a part of a split one, or an
// https:// or oci:// URL. The caller must call the package's Close once it has been deployed.
func Package(ctx context.Context, path string, opts Options) (*spec.Package, error) {
	pkg, warnings, err := source.Load(ctx, path, opts.forSource())
	opts.warn(warnings...)
	return result(ctx, pkg, err)
}

// RemoveLeftovers deletes the temporary files of the loads whose processes have died. The
// folder is as [Options.TempDir]. Each load that needs a temporary folder does so too.
func RemoveLeftovers(tempDir string) { tempdir.Sweep(tempDir) }

func (o Options) warn(warnings ...string) {
	if o.Warn != nil {
		for _, warning := range warnings {
			o.Warn(warning)
		}
	}
}

func (o Options) forSource() source.Options {
	opts := source.Options{
		Components:  strings.Join(o.Components, ","),
		Override:    o.Namespace,
		Variables:   o.Variables,
		ValuesFiles: o.ValuesFiles,
		SetValues:   o.SetValues,
		Shared:      source.Shared(o.Shared),
		Flavor:      o.Flavor,
		CreateSet:   o.CreateSet,
		Parallel:    o.Parallel,
		Tool:        cmp.Or(o.Tool, defaultTool),

		Architecture:          o.Architecture,
		OnCreate:              (*source.CreateOptions)(o.OnCreate),
		Shasum:                o.Shasum,
		Signature:             signature.Policy(o.Signature),
		SkipValuesSchema:      o.SkipValuesSchema,
		NoValues:              o.DisableValues,
		TempDir:               o.TempDir,
		CacheDir:              o.CacheDir,
		OCIConcurrency:        o.OCIConcurrency,
		PlainHTTP:             o.PlainHTTP,
		InsecureSkipTLSVerify: o.InsecureSkipTLSVerify,
	}
	if o.Prompt != nil {
		opts.Prompt = func(name, description, defaultValue string, sensitive bool) (string, error) {
			return o.Prompt(Variable{Name: name, Description: description, Default: defaultValue, Sensitive: sensitive})
		}
	}
	return opts
}
