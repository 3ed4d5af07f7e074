package zarfconfig

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func find(t *testing.T, extension, text string) (Config, error) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("zarf-config."+extension, []byte(text), 0o600))
	return Find()
}

func TestTextArrivesAsTyped(t *testing.T) {
	for extension, text := range map[string]string{
		"toml": `[package.deploy]
namespace = "production"
set = {env = "production", version = 1.10, word = 'Xy9\pQ7', day = 2026-01-02}
[package.deploy.set_values.ldap]
bindDN = "cn=admin,dc=example"`,
		"YAML": `---
staging: &staging {env: staging, version: 1.10}
other: &other {version: 2, day: 2026-01-02}
Package:
  deploy.namespace: production
  deploy:
    components:
    set: {env: production, <<: [*staging, *other], word: Xy9\pQ7, unset: null}
    set_values: {ldap: {bindDN: "cn=admin,dc=example"}}
---`,
		"json": `{"package": {"deploy": {"namespace": "production", "set_values": {"ldap.bindDN": "cn=admin,dc=example"},
			"set": {"env": "production", "version": 1.10, "word": "Xy9\\pQ7", "day": "2026-01-02"}}}}`,
	} {
		c, err := find(t, extension, text)
		require.NoError(t, err, extension)
		assert.Equal(t, map[string][]string{"package.deploy.namespace": {"production"}}, c.Texts, extension)
		assert.Equal(t, map[string]map[string]string{
			Variables: {"ENV": "production", "VERSION": "1.10", "WORD": `Xy9\pQ7`, "DAY": "2026-01-02"},
			Values:    {"ldap.bindDN": "cn=admin,dc=example"},
		}, c.Mappings, extension)
	}
}

func TestZarfsOtherKeysAreAccepted(t *testing.T) {
	c, err := find(t, "yml", `no_progress: true
x-note: anything
init: {registry: {url: a}}
package:
  create: {max_package_size: 1, registry_override: {a.example: b.example}}
  publish: {signing_key: a}`)
	require.NoError(t, err)
	assert.Empty(t, c.Texts)
	assert.Empty(t, c.Mappings)
}

func TestWhatCannotBeReadIsNamedAndNotQuoted(t *testing.T) {
	for _, test := range []struct{ extension, text, want string }{
		{"toml", "\npassword = hunter2", "zarf-config.toml:2: broken TOML"},
		{"toml", "cache = 'a'\ncache = 'hunter2'", "broken TOML"},
		{"toml", "[package.deploy]\nnamespce = 'hunter2'", `zarf-config.toml:2: unknown key "package.deploy.namespce"; did you mean "namespace"?`},
		{"toml", "[pakage.deploy]\nnamespace = 'hunter2'", `unknown key "pakage"; did you mean "package"?`},
		{"toml", "[package.deploy.namespace]\na = 'hunter2'", "package.deploy.namespace is not a text"},
		{"toml", "cache\u00a0= 'hunter2'", "no-break space"},
		{"toml", "```toml\ncache = 'hunter2'", "remove the Markdown fence"},
		{"yaml", "package: {remove: {namespace: hunter2}}", `unknown key "package.remove.namespace"`},
		{"jsonc", "{}", "only in TOML, YAML and JSON"},
		{"yaml.txt", "cache: hunter2", "only in TOML, YAML and JSON"},
		{"ini", "a = hunter2", "only in TOML, YAML and JSON"},
		{"properties", "a=hunter2", "only in TOML, YAML and JSON"},
		{"yaml", "hunter2", "zarf-config.yaml:1: the file is not a mapping"},
		{"yaml", "namespace: hunter2", `unknown key "namespace"`},
		{"yaml", "pakage: &a {deploy: {}}", `unknown key "pakage"`},
		{"yaml", "cache: a\ncache: hunter2", "zarf-config.yaml:2: this key is already set"},
		{"yaml", "cache: a\nCache: hunter2", "zarf-config.yaml:2: cache is set twice"},
		{"yaml", "package.verify: a\npackage: {verify: hunter2}", "zarf-config.yaml:2: package.verify is set twice"},
		{"yaml", "cache: a\n---\ntmp_dir: hunter2", "zarf-config.yaml:3: a second document"},
		{"yaml", "cache: {a: hunter2}", "cache is not a text"},
		{"yaml", "package: &a {deploy: *a}", "YAML aliases"},
		{"yaml", "package: {deploy: hunter2}", "package.deploy is not a mapping"},
		{"yaml", "package: {deploy: {set: hunter2}}", "package.deploy.set is not a mapping"},
		{"yaml", "package: {deploy: {set: {a: [hunter2]}}}", "A in package.deploy.set is a list"},
		{"yaml", "package: {deploy: {set: {a: 1, A: hunter2}}}", "A in package.deploy.set is set twice"},
	} {
		_, err := find(t, test.extension, test.text)
		require.ErrorContains(t, err, test.want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestTheEnvironmentNamesTheFile(t *testing.T) {
	t.Setenv("ZARF_CONFIG", "absent.toml")
	_, err := find(t, "toml", "")
	require.ErrorIs(t, err, os.ErrNotExist)

	t.Setenv("ZARF_CONFIG", os.DevNull)
	c, err := find(t, "ini", "")
	require.NoError(t, err)
	assert.Zero(t, c)
}

func TestNoFileIsPassedOver(t *testing.T) {
	t.Chdir(t.TempDir())
	write := func(name string) { require.NoError(t, os.WriteFile(name, nil, 0o600)) }
	write("zarf-config")
	_, err := Find()
	require.ErrorContains(t, err, "zarf-config has no extension")

	require.NoError(t, os.Remove("zarf-config"))
	require.NoError(t, os.Mkdir("zarf-config", 0o700))
	write("zarf-config.yaml")
	write("zarf-config.yaml.bak")
	write("zarf-config.staging.yaml")
	c, err := Find()
	require.NoError(t, err)
	assert.Equal(t, "zarf-config.yaml", c.File)

	write("zarf-config.toml")
	_, err = Find()
	require.EqualError(t, err, "only one of zarf-config.toml and zarf-config.yaml can count; keep one, or name it in ZARF_CONFIG")
	t.Setenv("ZARF_CONFIG", "zarf-config.toml")
	_, err = Find()
	assert.NoError(t, err)
}

func TestMisspeltVariableIsRefused(t *testing.T) {
	for entry, meant := range map[string]string{
		"ZARF_PACKAGE_DEPLOY_NAMESPCE=staging":  "ZARF_PACKAGE_DEPLOY_NAMESPACE",
		"ZARF_PACKAGE_REMOVE_NAMESPACE=staging": "ZARF_PACKAGE_DEPLOY_NAMESPACE",
		"ZARF_PACKAGE_DEPLOY_COMPONENT=web":     "ZARF_PACKAGE_DEPLOY_COMPONENTS",

		"ZARF_PACKAGE_DEPLOY_NAMESPACE=staging": "",
		"ZARF_PACKAGE_DEPLOY_NAMESPCE=":         "",
		"ZARF_PACKAGE_REMOVE_SET_VALUES={}":     "",
		"ZARF_PACKAGE_DEPLOY_ARGS=--confirm":    "",
	} {
		if err := checkEnvironment([]string{entry}); meant == "" {
			assert.NoError(t, err, entry)
		} else {
			assert.ErrorContains(t, err, "did you mean "+meant+"?", entry)
		}
	}
}
