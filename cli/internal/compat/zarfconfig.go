package compat

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/decklog/decklog/daemon/load"
)

// The flags that the keys of a zarf-config file stand for. Unlike in Zarf, a
// removal does not take package.deploy.components, and so never does less than it says.
var (
	generalKeys = map[string]string{"log_level": "log-level", "log_format": "log-format", "no_color": "no-color"}
	byNameKeys  = map[string]string{"package.deploy.namespace": "namespace"}
	deployKeys  = map[string]string{
		"architecture": "architecture", "cache": "cache", "zarf_cache": "cache", "tmp_dir": "tmpdir", "features": "features",
		"plain_http": "plain-http", "insecure_skip_tls_verify": "insecure-skip-tls-verify", "package.oci_concurrency": "oci-concurrency",

		"package.deploy.values": "values", "package.deploy.components": "components", "package.deploy.namespace": "namespace",
		"package.deploy.connected": "connected", "package.deploy.timeout": "timeout", "package.deploy.retries": "retries",
	}
	// builtKeys count only for a package that Zarf has built.
	builtKeys = map[string]string{
		"package.verify": "verify", "package.public_key": "key", "package.trusted_root": "trusted-root", "package.deploy.shasum": "shasum",
		"package.certificate_identity": "certificate-identity", "package.certificate_identity_regexp": "certificate-identity-regexp",
		"package.certificate_oidc_issuer": "certificate-oidc-issuer", "package.certificate_oidc_issuer_regexp": "certificate-oidc-issuer-regexp",
		"package.insecure_ignore_tlog": "insecure-ignore-tlog", "package.use_signed_timestamps": "use-signed-timestamps",
	}
	// sourceKeys count only for a source, which a deploy builds.
	sourceKeys = map[string]string{"package.create.flavor": "flavor"}
)

// ZarfSettings holds the settings of Zarf's file and environment that flags add to, and do not replace.
type ZarfSettings struct {
	// Notice is what the user is to be told of the file.
	Notice string
	Shared load.Shared
	// RemovalValues are the package values for onRemove actions, by their paths.
	RemovalValues map[string]string
}

// keysFor returns the keys that count for a command line.
func keysFor(cmd *cobra.Command, args []string) map[string]string {
	keys := maps.Clone(generalKeys)
	switch {
	case namesDeployed(cmd, args):
		maps.Copy(keys, byNameKeys)
	case !readsSource(cmd):
	case isSource(args[0]):
		maps.Copy(keys, deployKeys)
		maps.Copy(keys, sourceKeys)
	case strings.HasPrefix(filepath.Base(args[0]), "uds-bundle-"):
		maps.Copy(keys, deployKeys)
	default:
		maps.Copy(keys, deployKeys)
		maps.Copy(keys, builtKeys)
	}
	if cmd.Flags().Changed("skip-signature-validation") {
		delete(keys, "package.verify")
	}
	return keys
}

func readsSource(cmd *cobra.Command) bool {
	return cmd.Name() == "deploy" || cmd.Name() == "diff" && !ComparesGenerations(cmd.Flags())
}

// namesDeployed reports whether a command line picks one deployed package by its name, and so must mean the one that a deploy would.
func namesDeployed(cmd *cobra.Command, args []string) bool {
	byName := []string{"remove", "rollback", "cancel", "drift", "recover", "rebuild", "status", "diff"}
	return len(args) > 0 && slices.Contains(byName, cmd.Name()) && !readsSource(cmd)
}

// FollowZarfConfig gives the flags that the command line leaves out their values from Zarf's environment, or else its file.
func FollowZarfConfig(cmd *cobra.Command, args []string) (c ZarfSettings, err error) {
	if !StandsInForZarf(cmd) && !namesDeployed(cmd, args) {
		return c, nil
	}
	file, err := load.FindZarfConfig()
	if err != nil {
		return c, usagef("%w", err)
	}
	keys := keysFor(cmd, args)
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		if err := setFlag(cmd.Flags().Lookup(keys[key]), key, file); err != nil {
			return c, err
		}
	}
	if file.File != "" && (readsSource(cmd) || namesDeployed(cmd, args)) {
		c.Notice = "taking settings from " + file.File
		if namespace := cmd.Flags().Lookup("namespace").Value.String(); namespace != "" {
			c.Notice += "; the namespace is " + namespace
		}
	}
	if cmd.Name() == "remove" {
		c.RemovalValues, err = mapping("package.remove.set_values", file)
	}
	if !readsSource(cmd) {
		return c, err
	}

	mappings := map[string]*map[string]string{"package.deploy.set": &c.Shared.Variables, "package.deploy.set_values": &c.Shared.Values}
	if isSource(args[0]) {
		mappings["package.create.set"] = &c.Shared.CreateSet
	}
	for key, into := range mappings {
		if *into, err = mapping(key, file); err != nil {
			return c, err
		}
	}
	return c, nil
}

func isSource(path string) bool {
	info, err := os.Stat(path)
	return err == nil && (info.IsDir() || slices.Contains([]string{".yaml", ".yml"}, filepath.Ext(path)))
}

func variableOf(key string) string {
	return "ZARF_" + strings.ToUpper(strings.ReplaceAll(key, ".", "_"))
}

// setFlag gives a flag that the command line leaves out the value of a key.
func setFlag(flag *pflag.Flag, key string, file load.ZarfConfig) error {
	if flag.Changed {
		return nil
	}
	from, texts := variableOf(key), []string{os.Getenv(variableOf(key))}
	if texts[0] == "" {
		from, texts = file.File+": "+key, file.Texts[key]
		for name, text := range file.Mappings[key] {
			texts = append(texts, name+"="+text)
		}
	}
	if _, isList := flag.Value.(pflag.SliceValue); !isList {
		texts = []string{strings.Join(texts, ",")}
	}
	for _, text := range slices.DeleteFunc(texts, func(text string) bool { return text == "" }) {
		if flag.Name == "namespace" && len(validation.IsDNS1123Label(text)) > 0 {
			return usagef("%s is %q, which is not a namespace's name", from, text)
		}
		if err := flag.Value.Set(text); err != nil {
			return usagef("%s is %q: %w", from, text, err)
		}
		flag.Changed = true
	}
	return nil
}

// mapping returns a key's entries. The environment replaces them all.
func mapping(key string, file load.ZarfConfig) (map[string]string, error) {
	if text := os.Getenv(variableOf(key)); text != "" {
		var entries map[string]string
		if json.Unmarshal([]byte(text), &entries) != nil {
			return nil, usagef(`%s is not a JSON object of texts, such as {"NAME":"value"}`, variableOf(key))
		}
		return entries, nil
	}
	return file.Mappings[key], nil
}

// StandsInForZarf reports whether Zarf has a command like this one.
func StandsInForZarf(cmd *cobra.Command) bool {
	return slices.Contains([]string{"deploy", "diff", "remove", "list"}, cmd.Name())
}

// ComparesGenerations reports whether diff's argument is a package's name, and not a source.
func ComparesGenerations(flags *pflag.FlagSet) bool {
	return slices.ContainsFunc([]string{"from", "to", "full", "all-clusters"}, flags.Changed)
}
