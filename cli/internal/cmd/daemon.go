package cmd

import (
	"errors"
	"fmt"
	"os"
	"path"
	"slices"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/cli/internal/flagset"
	"github.com/decklog/decklog/cli/internal/help"
	"github.com/decklog/decklog/cli/internal/view/progress"
	"github.com/decklog/decklog/daemon"
	"github.com/decklog/decklog/daemon/operation"
)

type daemonCommand struct {
	app     *app.App
	config  daemon.Config
	removal flagset.Operation
	notify  notifyFlags
}

// Daemon returns `decklog daemon`.
func Daemon(a *app.App) *cobra.Command {
	c := &daemonCommand{app: a}
	cmd := &cobra.Command{
		Use:   "daemon",
		Short: "Run the service that cleans up after crashes and mirrors events",
		Long: `Run the daemon in the foreground. It ends the operations whose processes die, keeps the package
secrets in line with the ledger, and mirrors every event to NATS JetStream.

You rarely need to start it yourself: a command that changes a package starts a daemon with --until-idle if
none is running. The mirror is a server embedded in the daemon, unless --nats names another. -o json makes the
daemon's log JSON.

With --settle, the daemon looks after every package in the state namespace, whoever deployed it. It records
their outcomes, and closes an abandoned operation as soon as its Lease has run out.

With --team, which its chart sets, the daemon keeps the history of everyone who deploys to the cluster.
Commands without --nats find it there, and reach it through the API server.

With --observe, it also records what Helm, Helmfile, Flux or any other tool does to the releases in the
current context, for "decklog history" and "decklog failed" to show. It records the drift of the packages in
its ledger too, and undoes drift only where --repair tells it to.

With --notify, it posts each failure, interruption and drift that its mirror shows to a webhook, with the cause
and the next command.`,
		Example: `# Clean up after any machine that vanishes, and serve metrics
decklog daemon --settle --listen 127.0.0.1:9464

# Record what other tools do in two namespaces
decklog daemon --observe=shop,billing`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && cmd.Flags().Changed("observe") {
				return fmt.Errorf("the namespaces follow an equals sign: --observe=%s", args[0])
			}
			if len(args) > 0 { // cobra's error would repeat it, and it may be a webhook's URL
				return errors.New("daemon takes no argument; a webhook's URL follows --notify")
			}
			return nil
		},
		RunE: c.run,
	}
	c.removal.AddFlags(cmd.Flags(), flagset.RemovalTimeout)
	cmd.Flags().BoolVar(&c.config.UntilIdle, "until-idle", false, "exit when there is nothing left to do; a recovery waits up to 10 minutes for its cluster")
	cmd.Flags().StringVar(&c.config.Listen, "listen", "", "serve /healthz, /readyz and /metrics on this `address`, such as 127.0.0.1:9464")
	cmd.Flags().BoolVar(&c.config.CRD, "crd", false, "install the CRD packages.decklog.dev, and give every package a Package resource")
	cmd.Flags().BoolVar(&c.config.Settle, "settle", false, "watch the state namespace, and close each operation whose machine is gone")
	cmd.Flags().BoolVar(&c.config.Team, "team", false, "keep the team's history, as the pod of the daemon's chart; with --nats, forward it there")
	cmd.Flags().StringSliceVar(&c.config.Observe, "observe", nil, "record other tools' Helm releases and the packages' drift, in these `namespaces`, or in all if you name none")
	cmd.Flags().Lookup("observe").NoOptDefVal = allNamespaces
	cmd.Flags().StringSliceVar(&c.config.Repair, "repair", nil, "with --observe, undo the drift of the packages that these `globs` match")
	help.GroupFlags(cmd, "Common flags", "until-idle", "listen", "settle", "team", "observe", "repair", "crd")
	c.notify.addTo(cmd)
	help.GroupFlags(cmd, "For repairs, and the removal that a deleted Package resource asks for", "timeout", "grace", "retries",
		"retry-delay", "message")
	return cmd
}

func (c *daemonCommand) run(cmd *cobra.Command, _ []string) (err error) {
	if c.app.Output == "yaml" {
		return app.Usagef("a log has no YAML form; use -o json")
	}
	cfg := c.config
	if cmd.Flags().Changed("observe") {
		cfg.Observe, err = observedNamespaces(cfg.Observe)
		if err != nil {
			return err
		}
	}
	for _, pattern := range cfg.Repair {
		if _, err := path.Match(pattern, ""); err != nil || pattern == "" {
			return app.Usagef("--repair: %q is not a package's name or a glob", pattern)
		} else if len(cfg.Observe) == 0 {
			return app.Usagef("--repair needs --observe")
		}
	}
	if cfg.Notify, err = c.notify.config(cmd, cfg.UntilIdle); err != nil {
		return err
	}
	cfg.Removal, err = c.removal.Request()
	if err != nil {
		return err
	}
	if cfg.Signer, err = c.app.Signer(); err != nil {
		return err
	}
	cfg.Home, err = c.app.OpenWritableHome()
	if err != nil {
		return err
	}
	if err := c.app.SaveAccess(); err != nil {
		return err
	}
	cfg.Actor = operation.CurrentActor()
	cfg.NATS = c.app.NATS
	cfg.Access = c.app.Access
	cfg.StateNamespace = c.app.StateNamespace
	if c.app.JSON() {
		c.app.Log.Format = progress.JSONLog
	}
	cfg.Log = c.app.Log.Logger(os.Stderr)
	if cfg.Access.Trace != nil {
		cfg.Access.Trace = func(line string) { cfg.Log.Debug(line) }
	}
	err = daemon.Run(c.app.Context(), cfg)
	if cfg.UntilIdle && errors.Is(err, daemon.ErrServed) {
		cfg.Log.Info(err.Error()) // another daemon does the work, so this is no failure
		return nil
	}
	return err
}

const allNamespaces = "*"

// observedNamespaces returns the namespaces that --observe names, as the daemon takes them.
func observedNamespaces(names []string) ([]string, error) {
	if slices.Contains(names, allNamespaces) {
		return []string{metav1.NamespaceAll}, nil
	}
	if len(names) == 0 {
		return nil, app.Usagef("--observe= names no namespace; leave the equals sign out for all of them")
	}
	for _, name := range names {
		if len(validation.IsDNS1123Label(name)) > 0 {
			return nil, app.Usagef("--observe: %q is not a namespace's name", name)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names))), nil
}
