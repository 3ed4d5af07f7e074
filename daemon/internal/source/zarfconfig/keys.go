package zarfconfig

import (
	"fmt"
	"slices"
	"strings"

	"github.com/decklog/decklog/daemon/internal/spelling"
)

// The keys whose values are mappings of names to texts.
const (
	Variables     = "package.deploy.set"
	Values        = "package.deploy.set_values"
	RemovalValues = "package.remove.set_values"
	Tokens        = "package.create.set"
	Features      = "features"
)

var (
	mappingKeys = []string{Variables, Values, RemovalValues, Tokens, Features}

	// textKeys are the other keys that bear on a deploy or a removal.
	textKeys = strings.Fields(`
		architecture cache zarf_cache tmp_dir plain_http insecure_skip_tls_verify log_level log_format no_color
		package.oci_concurrency package.verify package.public_key package.trusted_root package.insecure_ignore_tlog package.use_signed_timestamps
		package.certificate_identity package.certificate_identity_regexp package.certificate_oidc_issuer package.certificate_oidc_issuer_regexp
		package.create.flavor package.deploy.components package.deploy.connected package.deploy.namespace package.deploy.retries
		package.deploy.shasum package.deploy.timeout package.deploy.values`)

	// idleKeys are Zarf's, now or in an earlier version, and have no effect on decklog. Anything may stand below one.
	idleKeys = strings.Fields(`
		insecure no_log_file no_progress init dev package.publish package.pull package.sign
		package.create.differential package.create.insecure package.create.max_package_size package.create.no_local_images
		package.create.output package.create.output_directory package.create.registry_override package.create.sbom package.create.sbom_output
		package.create.signing_key package.create.signing_key_password package.create.skip_sbom package.create.with_build_machine_info
		package.deploy.insecure package.deploy.public_key package.deploy.sget package.deploy.skip_webhooks`)

	allKeys = slices.Concat(mappingKeys, textKeys, idleKeys)
)

// keysBelow lists the names that a section has. The section's key ends in a dot, unless it is the top.
func keysBelow(section string) (names []string) {
	for _, key := range allKeys {
		if rest, ok := strings.CutPrefix(key, section); ok {
			name, _, _ := strings.Cut(rest, ".")
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// checkEnvironment refuses a variable that is all but one of Zarf's for a deploy, since the command would go on without that setting.
func checkEnvironment(env []string) error {
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		for _, section := range []string{"package.deploy.", "package.remove."} {
			key, found := strings.CutPrefix(name, variableOf(section))
			if !found || value == "" || slices.Contains(allKeys, section+strings.ToLower(key)) {
				continue
			}
			if meant := spelling.NearMiss(key, keysBelow("package.deploy.")); meant != "" {
				return fmt.Errorf("%s is not one of Zarf's variables; did you mean %s?", name, variableOf("package.deploy."+meant))
			}
		}
	}
	return nil
}

func variableOf(key string) string {
	return "ZARF_" + strings.ToUpper(strings.ReplaceAll(key, ".", "_"))
}
