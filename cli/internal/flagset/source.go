package flagset

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/daemon/load"
)

// source holds the flags of `zarf package deploy` that say how a package is read.
type source struct {
	options   load.Options
	features  map[string]string
	signature signatureFlags
}

func (f *source) addFlags(flags *pflag.FlagSet) {
	o := &f.options
	flags.StringVarP(&o.Architecture, "architecture", "a", "", "the `architecture` to pull, or to build a source folder for (default the package's own, or this machine's)")
	flags.StringVar(&o.Shasum, "shasum", "", "the SHA-256 `digest` that the archive must have")
	f.signature.addFlags(flags)
	flags.BoolVar(&o.SkipValuesSchema, "skip-values-schema-validation", false, "do not check the package values against their schema")
	flags.BoolVar(&o.SkipVersionCheck, "skip-version-check", false, "accept a package that needs a newer Zarf than decklog follows")
	flags.StringToStringVar(&f.features, "features", nil, "turn Zarf's features on or off, as `name=bool`; values=false refuses package values")
	flags.StringVar(&o.TempDir, "tmpdir", "", "the `folder` for unpacked and downloaded files (default $TMPDIR)")
	flags.StringVar(&o.CacheDir, "cache", "", "keep charts from repositories, and oci:// imports, in this `folder` (default keep none)")
	flags.IntVar(&o.OCIConcurrency, "oci-concurrency", 6, "push up to `N` blobs at once, and pull up to N files of oci:// imports at once")
	flags.BoolVar(&o.PlainHTTP, "plain-http", false, "push over HTTP, and pull over HTTP from a registry that does not speak HTTPS")
	flags.BoolVar(&o.InsecureSkipTLSVerify, "insecure-skip-tls-verify", false, "accept any certificate from a registry, a git server or a chart repository")
}

var sha256Hex = regexp.MustCompile(`^[0-9a-fA-F]{64}$`)

// loadOptions checks the flags, and completes the options that they set.
func (f *source) loadOptions(warn func(string)) (opts load.Options, err error) {
	opts = f.options
	switch {
	case opts.Shasum != "" && !sha256Hex.MatchString(opts.Shasum):
		return opts, app.Usagef("--shasum is not a SHA-256; give the 64 hex digits that sha256sum prints")
	case opts.OCIConcurrency < 0:
		return opts, app.Usagef("--oci-concurrency must not be negative")
	}
	// A shell leaves the tilde in --cache=~/.zarf-cache.
	if rest, ok := strings.CutPrefix(opts.CacheDir, "~/"); ok {
		home, err := os.UserHomeDir()
		if err != nil {
			return opts, app.Usagef("--cache: %w", err)
		}
		opts.CacheDir = filepath.Join(home, rest)
	}
	if opts.Signature, err = f.signature.read(); err != nil {
		return opts, err
	}
	opts.DisableValues, err = valuesDisabled(f.features, warn)
	return opts, err
}

// valuesDisabled reads --features. Of Zarf's features, only "values" bears on a deploy.
func valuesDisabled(features map[string]string, warn func(string)) (disabled bool, err error) {
	for _, name := range slices.Sorted(maps.Keys(features)) {
		enabled, err := strconv.ParseBool(features[name])
		if err != nil {
			return false, app.Usagef("--features %s is %q; use true or false", name, features[name])
		}
		switch name {
		case "values":
			disabled = !enabled
		case "registry-proxy", "docker-daemon-direct-pull":
		default:
			warn(fmt.Sprintf("--features %s has no effect, as decklog has no such feature", name))
		}
	}
	return disabled, nil
}
