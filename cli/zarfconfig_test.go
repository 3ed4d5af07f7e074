package cli

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/cli/internal/compat"
	"github.com/decklog/decklog/cli/internal/tree"
)

// configured returns the flags of a command line, in a folder that has a zarf-config file.
func configured(t *testing.T, extension, text, line string) (*pflag.FlagSet, compat.ZarfSettings, error) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("zarf-config."+extension, []byte(text), 0o600))
	cmd, args, err := tree.New(app.New("", io.Discard, io.Discard)).Find(strings.Fields(line))
	require.NoError(t, err)
	require.NoError(t, cmd.ParseFlags(args))
	config, err := compat.FollowZarfConfig(cmd, cmd.Flags().Args())
	return cmd.Flags(), config, err
}

const tomlConfig = `
plain_http = true
[package.create]
flavor = "mint"
[package.deploy]
components = "debug"
namespace = "shop"
timeout = "1m"
retries = 7
values = ["a.yaml", "b.yaml"]
set = {domain = "shop.example", port = 8080}
set_values = {"web.replicaCount" = 3}
`

func TestZarfConfigIsReadInEachFormat(t *testing.T) {
	for extension, text := range map[string]string{
		"toml": tomlConfig,
		"TOML": tomlConfig,
		"yaml": "\ufeffPlain_HTTP: true\r\npackage:\r\n  deploy: {retries: 7, values: [a.yaml, b.yaml], set: {domain: shop.example, port: 8080}, set_values: {web: {replicaCount: 3}}}\r\n",
		"json": `{"plain_http": true, "package": {"deploy": {"retries": 7, "values": ["a.yaml", "b.yaml"],
			"set": {"domain": "shop.example", "port": 8080}, "set_values": {"web.replicaCount": 3}}}}`,
	} {
		flags, config, err := configured(t, extension, text, "deploy shop.tar")
		require.NoError(t, err, extension)
		for name, want := range map[string]string{"plain-http": "true", "retries": "7", "values": "[a.yaml,b.yaml]", "flavor": ""} {
			assert.Equal(t, want, flags.Lookup(name).Value.String(), extension)
		}
		assert.Equal(t, map[string]string{"DOMAIN": "shop.example", "PORT": "8080"}, config.Shared.Variables)
		assert.Equal(t, map[string]string{"web.replicaCount": "3"}, config.Shared.Values)
	}
}

func TestAFlagBeatsTheEnvironmentWhichBeatsTheFile(t *testing.T) {
	t.Setenv("ZARF_PACKAGE_DEPLOY_TIMEOUT", "2m")
	t.Setenv("ZARF_PACKAGE_DEPLOY_RETRIES", "2")
	t.Setenv("ZARF_PACKAGE_DEPLOY_SET", `{"only": "this"}`)
	flags, config, err := configured(t, "toml", tomlConfig, "deploy . --retries 1")
	require.NoError(t, err)
	for name, want := range map[string]string{"timeout": "2m0s", "retries": "1", "components": "debug", "flavor": "mint"} {
		assert.Equal(t, want, flags.Lookup(name).Value.String())
	}
	assert.Equal(t, map[string]string{"only": "this"}, config.Shared.Variables)
}

func TestARemovalTakesNoComponentsFromZarfConfig(t *testing.T) {
	flags, _, err := configured(t, "toml", tomlConfig, "remove shop")
	require.NoError(t, err)
	assert.False(t, flags.Changed("components"))
	assert.Equal(t, "shop", flags.Lookup("namespace").Value.String())
}

func TestEveryCommandThatNamesAPackageMeansTheOneThatADeployWould(t *testing.T) {
	for line, want := range map[string]string{
		"rollback web": "shop", "cancel web": "shop", "drift web --repair": "shop", "recover web": "shop", "rebuild web": "shop",
		"status web": "shop", "diff web --from 1": "shop",
		"rollback web -n other": "other", "rollback web --namespace=": "", "drift": "", "recover": "", "list": "",
	} {
		flags, _, err := configured(t, "toml", tomlConfig, line)
		require.NoError(t, err, line)
		assert.Equal(t, want, flags.Lookup("namespace").Value.String(), line)
		assert.False(t, flags.Changed("components"), line)
	}
}

func TestABadZarfConfigStopsEveryCommandThatFollowsIt(t *testing.T) {
	for _, line := range []string{"deploy shop.tar", "diff .", "remove shop", "rollback shop", "list"} {
		for extension, text := range map[string]string{"toml": "[package.deploy\nnamespace = 'staging'", "ini": "[package.deploy]\nnamespace = staging"} {
			_, _, err := configured(t, extension, text, line)
			require.ErrorContains(t, err, "zarf-config."+extension, line)
			assert.Equal(t, 2, app.ExitCode(err, 0), line)
		}
	}
	_, _, err := configured(t, "yaml", "package: {deploy: {timeout: soon}}", "deploy shop.tar")
	assert.ErrorContains(t, err, `package.deploy.timeout is "soon"`)
	_, _, err = configured(t, "yaml", "package: {deploy: {namespace: Staging}}", "remove shop")
	assert.ErrorContains(t, err, `zarf-config.yaml: package.deploy.namespace is "Staging"`)
}

func TestZarfConfigStopsNothingThatItIsNotFor(t *testing.T) {
	for line, want := range map[string]string{"deploy shop.tar": "always", "deploy .": "", "deploy uds-bundle-a.tar.zst": "", "deploy shop.tar --skip-signature-validation": ""} {
		flags, _, err := configured(t, "yaml", "package: {verify: true}", line)
		require.NoError(t, err)
		assert.Equal(t, want, flags.Lookup("verify").Value.String(), line)
	}
}
