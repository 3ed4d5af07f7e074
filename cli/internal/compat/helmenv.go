package compat

import (
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/decklog/decklog/cli/internal/flagvalue"
	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/events"
)

// HelmEnv is the part of Helm's environment that a command follows. It is zero
// where flags say otherwise, or the command is about a package that deploy made.
type HelmEnv struct {
	// context is empty if it is the current one anyway.
	context string
	// Namespace is HELM_NAMESPACE.
	Namespace string
	// connection holds the variables of [helmConnection].
	connection map[string]string
	// server is the address that HELM_KUBEAPISERVER gives, and empty if it is the context's anyway.
	server string
}

// String names the variables that are followed, in parentheses for the end of a message.
func (env HelmEnv) String() (text string) {
	if env.context != "" {
		text += " (HELM_KUBECONTEXT is " + env.context + ")"
	}
	if env.server != "" {
		text += " (HELM_KUBEAPISERVER is " + env.server + ")"
	}
	if env.Namespace != "" {
		text += " (HELM_NAMESPACE is " + env.Namespace + ")"
	}
	return text
}

// ReadHelmEnv returns the variables that no flag overrides. Access is what the flags give.
func ReadHelmEnv(flags *pflag.FlagSet, access cluster.Access) HelmEnv {
	env := HelmEnv{connection: map[string]string{}}
	if !flags.Changed("namespace") {
		env.Namespace = os.Getenv("HELM_NAMESPACE")
	}
	if context := os.Getenv("HELM_KUBECONTEXT"); context != "" && access.Context == "" {
		if current, err := cluster.Locate(access); err != nil || current.Target.Context != context {
			env.context = context
		}
	}
	for name, flag := range helmConnection {
		if value := os.Getenv(name); value != "" && !flags.Changed(flag) {
			env.connection[name] = value
		}
	}
	if server := env.connection["HELM_KUBEAPISERVER"]; server != "" {
		env.server = otherServer(access, server)
	}
	return env
}

// otherServer returns a server's address without any credentials, or "" if access leads there anyway.
func otherServer(access cluster.Access, server string) string {
	current, currentErr := cluster.Locate(access)
	access.Overrides = cluster.Overrides{Server: server}
	other, err := cluster.Locate(access)
	if err != nil || currentErr == nil && current.Target.Server == other.Target.Server {
		return ""
	}
	return other.Target.Server
}

// IsZero reports whether no variable is followed.
func (env HelmEnv) IsZero() bool {
	return env.context == "" && env.Namespace == "" && len(env.connection) == 0
}

// Allows is false for a package in another namespace than HELM_NAMESPACE. Only deploy makes one without a namespace.
func (env HelmEnv) Allows(key events.Key) bool {
	return env.Namespace == "" || key.Override == "" || key.Override == env.Namespace
}

// FollowHelmLogEnv gives install's flags for logging their defaults from HELM_DEBUG and HELM_COLOR.
// As in Helm, a value that is not understood counts as none.
func FollowHelmLogEnv(cmd *cobra.Command) {
	if cmd.Name() != "install" {
		return
	}
	flags := cmd.Flags()
	if !flags.Changed("debug") && !flags.Changed("log-level") {
		_ = flags.Lookup("debug").Value.Set(os.Getenv("HELM_DEBUG"))
	}
	if !flags.Changed("color") && !flags.Changed("colour") {
		_ = flags.Lookup("color").Value.Set(os.Getenv("HELM_COLOR"))
	}
}

// ApplyHelmPolicy refuses a storage driver that a change to a release cannot follow, and applies HELM_MAX_HISTORY.
func ApplyHelmPolicy(policy *events.Policy) error {
	if driver := os.Getenv("HELM_DRIVER"); driver != "" && strings.TrimSuffix(driver, "s") != "secret" {
		return usagef("cannot honour HELM_DRIVER=%s: decklog keeps releases in Secrets only, so it would not see one that Helm keeps elsewhere", driver)
	}
	if text := os.Getenv("HELM_MAX_HISTORY"); text != "" && policy.HistoryMax == 0 {
		if err := (*flagvalue.HistoryMax)(&policy.HistoryMax).Set(text); err != nil {
			return usagef("HELM_MAX_HISTORY is %q: %w", text, err)
		}
	}
	return nil
}
