package flagset

import (
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/daemon/load"
)

func parseSourceFlags(t *testing.T, line string) (opts load.Options, warnings []string, err error) {
	t.Helper()
	var f source
	flags := pflag.NewFlagSet("deploy", pflag.ContinueOnError)
	f.addFlags(flags)
	require.NoError(t, flags.Parse(strings.Fields(line)))
	opts, err = f.loadOptions(func(warning string) { warnings = append(warnings, warning) })
	return opts, warnings, err
}

func TestSourceFlags(t *testing.T) {
	t.Setenv("HOME", "/home/me")
	sum := strings.Repeat("ab", 32)
	opts, warnings, err := parseSourceFlags(t, "-a arm64 --shasum "+sum+" --skip-values-schema-validation --tmpdir tmp --cache=~/.zarf-cache "+
		"--oci-concurrency 2 --plain-http --insecure-skip-tls-verify --features values=false,registry-proxy=true,valeus=true")
	require.NoError(t, err)
	assert.Equal(t, load.Options{
		Architecture: "arm64", Shasum: sum, SkipValuesSchema: true, TempDir: "tmp", CacheDir: "/home/me/.zarf-cache",
		OCIConcurrency: 2, PlainHTTP: true, InsecureSkipTLSVerify: true, DisableValues: true,
	}, opts)
	assert.Equal(t, []string{"--features valeus has no effect, as decklog has no such feature"}, warnings)

	opts, _, err = parseSourceFlags(t, "--features values=true")
	require.NoError(t, err)
	assert.False(t, opts.DisableValues)

	for line, want := range map[string]string{
		"--shasum abc":            "--shasum is not a SHA-256",
		"--oci-concurrency -1":    "--oci-concurrency must not be negative",
		"--features values=maybe": `--features values is "maybe"`,
	} {
		_, _, err := parseSourceFlags(t, line)
		assert.ErrorContains(t, err, want)
		assert.Equal(t, 2, app.ExitCode(err, 0))
	}
}
