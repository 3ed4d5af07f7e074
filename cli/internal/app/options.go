package app

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/decklog/decklog/cli/internal/compat"
	"github.com/decklog/decklog/cli/internal/help"
	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/ledger/mirror"
)

// Options are the flags that every command takes, completed from the environment.
type Options struct {
	Access         cluster.Access
	Rate           compat.Rate
	Namespace      string
	StateNamespace string
	NATS           mirror.Config
	Output         string
	Yes            bool
	NoDaemon       bool

	kubeCAFile  string
	homeDir     string
	lockTimeout time.Duration
}

// FormatsKey is the annotation that lists a command's output formats, if it has more than the usual.
const FormatsKey = "formats"

// FormatsOf lists the values of --output that a command takes.
func FormatsOf(cmd *cobra.Command) []string {
	return strings.Fields("table json yaml " + cmd.Annotations[FormatsKey])
}

// AddFlags gives the root of the command tree the global flags, once all commands are there.
func (a *App) AddFlags(root *cobra.Command) {
	a.addFlags(root.PersistentFlags())
	a.logFlags.addTo(root)
	root.PersistentFlags().BoolP("help", "h", false, "show the command's help")
	help.GroupFlags(root, "Common flags", "context", "kubeconfig", "namespace", "output", "yes", "help")
	help.GroupFlags(root, "State and locks", "home", "state-namespace", "cluster-name", "lock-timeout", "no-daemon")
	help.GroupFlags(root, "Logging and colour", "debug", "log-level", "log-format", "color", "no-color")
	help.GroupFlags(root, "Replacing parts of the kubeconfig", "kube-context", "kube-apiserver", "kube-token", "kube-as-user",
		"kube-as-group", "kube-ca-file", "kube-tls-server-name", "kube-insecure-skip-tls-verify")
	help.GroupFlags(root, "Mirroring the ledger to NATS", natsFlags...)
	root.SetGlobalNormalizationFunc(flagAliases)
}

func (o *Options) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.Access.Kubeconfig, "kubeconfig", "", "the kubeconfig `file` (default $KUBECONFIG, or ~/.kube/config)")
	flags.StringVar(&o.Access.Context, "context", "", "the `name` of the kubeconfig context to use (default the current one)")
	flags.StringVar(&o.Access.Name, "cluster-name", "", "the `name` to record for the cluster, in place of its context's (default $DECKLOG_CLUSTER_NAME)")
	o.addConnectionFlags(flags)
	flags.StringVarP(&o.Namespace, "namespace", "n", "", "the `namespace` that install or deploy puts the package in; other commands use it to choose among packages with the same name, where -n \"\" is the one deployed without -n")
	flags.StringVar(&o.StateNamespace, "state-namespace", operation.DefaultStateNamespace, "the `namespace` that holds each package's record in the cluster (its package secret) and its Lease")
	flags.StringVar(&o.homeDir, "home", "", "the `folder` that holds the ledger (default $DECKLOG_HOME, or $XDG_STATE_HOME/decklog, or ~/.local/state/decklog)")
	addNATSFlags(flags, &o.NATS)
	flags.StringVarP(&o.Output, "output", "o", "table", "the `format` of the result: table, json or yaml; a diff also has markdown, log has jsonl and csv, and history has jsonl, csv and html")
	flags.BoolVarP(&o.Yes, "yes", "y", false, "go ahead without asking (alias --confirm; deploy and remove also take Zarf's -c)")
	flags.BoolVar(&o.NoDaemon, "no-daemon", false, "do not start a daemon in the background (default $DECKLOG_NO_DAEMON)")
	flags.DurationVar(&o.lockTimeout, "lock-timeout", 0, "how long to wait while another process is working on the package (default no limit)")
}

func flagAliases(_ *pflag.FlagSet, name string) pflag.NormalizedName {
	if name == "confirm" {
		return "yes"
	}
	return pflag.NormalizedName(name)
}

// complete refuses bad values, and fills in those that the environment gives.
func (o *Options) complete(cmd *cobra.Command) error {
	if formats := FormatsOf(cmd); !slices.Contains(formats, o.Output) {
		return Usagef("%s has no output format %q; use one of: %s", cmd.Name(), o.Output, strings.Join(formats, ", "))
	}
	if len(validation.IsDNS1123Label(o.StateNamespace)) > 0 {
		return Usagef("--state-namespace %q is not a namespace's name", o.StateNamespace)
	}
	if o.Namespace != "" && len(validation.IsDNS1123Label(o.Namespace)) > 0 {
		return Usagef("--namespace %q is not a namespace's name", o.Namespace)
	}
	if o.lockTimeout < 0 {
		return Usagef("--lock-timeout must not be negative")
	}
	if text := os.Getenv("DECKLOG_NO_DAEMON"); text != "" && !cmd.Flags().Changed("no-daemon") {
		var err error
		o.NoDaemon, err = strconv.ParseBool(text)
		if err != nil {
			return Usagef("DECKLOG_NO_DAEMON is %q; use 1 or 0", text)
		}
	}
	if err := o.completeNames(cmd.Flags()); err != nil {
		return err
	}
	ca, err := compat.ReadCA(o.kubeCAFile)
	if err != nil {
		return Usagef("--kube-ca-file: %w", err)
	}
	o.Access.QPS, o.Access.Burst = o.Rate.Limit()
	o.Access.Overrides.CA = ca
	return completeNATS(cmd.Flags(), &o.NATS)
}

// HomePath returns the home's folder, which may not exist.
func (o *Options) HomePath() (string, error) {
	if o.homeDir != "" {
		return o.homeDir, nil
	}
	return operation.DefaultHomeDir()
}

// JSON reports whether the output is JSON, or the same data as YAML.
func (o *Options) JSON() bool { return o.Output == "json" || o.Output == "yaml" }

// addConnectionFlags adds Helm's flags that replace parts of the kubeconfig.
func (o *Options) addConnectionFlags(flags *pflag.FlagSet) {
	overrides := &o.Access.Overrides
	flags.StringVar(&o.Access.Context, "kube-context", "", "the `name` of the context, as Helm spells --context")
	flags.StringVar(&overrides.Server, "kube-apiserver", "", "the API server's `URL`, in place of the context's")
	flags.StringVar(&overrides.Token, "kube-token", "", "a bearer `token` to log in with, in place of the context's")
	flags.StringVar(&overrides.User, "kube-as-user", "", "the `user` to impersonate")
	flags.StringArrayVar(&overrides.Groups, "kube-as-group", nil, "a `group` to impersonate (repeatable)")
	flags.StringVar(&o.kubeCAFile, "kube-ca-file", "", "the `file` of the API server's certificate authority")
	flags.StringVar(&overrides.TLSServerName, "kube-tls-server-name", "", "the `name` that the API server's certificate must have")
	flags.BoolVar(&overrides.InsecureSkipTLSVerify, "kube-insecure-skip-tls-verify", false, "accept any certificate from the API server")
}
