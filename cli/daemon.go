package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/decklog/decklog/daemon"
)

func (a *app) daemonCommand() *cobra.Command {
	var cfg daemon.Config
	var removal change
	cmd := &cobra.Command{
		Use:   "daemon",
		Short: "Recover operations, keep secrets projected, and mirror events",
		Long: `Serve a home: finish the operations whose owners die, keep package secrets true to
the ledger, and mirror every event to NATS JetStream (an embedded server, or --nats).

Commands that change a package start one with --until-idle if none is running.
--timeout, --retries and --retry-delay apply to the removals that a deleted
Package resource asks for.

With --observe it also records what Helm, Helmfile, Flux or any other tool does to
the releases in the current context, for history and failed to show. It reads
their metadata only, and changes nothing.`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && cmd.Flags().Changed("observe") {
				return fmt.Errorf("the namespaces follow an equals sign: --observe=%s", args[0])
			}
			return cobra.NoArgs(cmd, args)
		},
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if cmd.Flags().Changed("observe") {
				if cfg.Observe, err = observed(cfg.Observe); err != nil {
					return err
				}
			}
			if cfg.Removal, err = removal.request(); err != nil {
				return err
			}
			if cfg.Home, err = a.openHome(); err != nil {
				return err
			}
			cfg.Actor, cfg.NATS, cfg.Access, cfg.StateNamespace = actor(), a.nats, a.access, a.stateNamespace
			if cfg.Log = slog.New(slog.NewTextHandler(os.Stderr, nil)); a.json() {
				cfg.Log = slog.New(slog.NewJSONHandler(os.Stderr, nil))
			}
			err = daemon.Run(a.interrupts.once, cfg)
			if cfg.UntilIdle && errors.Is(err, daemon.ErrServed) {
				cfg.Log.Info(err.Error()) // the home is served, which is all that was wanted
				return nil
			}
			return err
		},
	}
	removal.addFlags(cmd.Flags(), removalTimeout)
	cmd.Flags().BoolVar(&cfg.UntilIdle, "until-idle", false, "exit once there is nothing left to do")
	cmd.Flags().StringVar(&cfg.Listen, "listen", "", "serve /healthz, /readyz and /metrics on this `address`, such as 127.0.0.1:9464")
	cmd.Flags().BoolVar(&cfg.CRD, "crd", false, "install the CRD packages.decklog.dev, and give every package a Package resource")
	cmd.Flags().StringSliceVar(&cfg.Observe, "observe", nil, "record other tools' Helm releases, in all `namespaces` or in these")
	cmd.Flags().Lookup("observe").NoOptDefVal = allNamespaces
	return cmd
}

const allNamespaces = "*"

// observed returns the namespaces that --observe names, as the daemon takes them.
func observed(names []string) ([]string, error) {
	if slices.Contains(names, allNamespaces) {
		return []string{metav1.NamespaceAll}, nil
	}
	if len(names) == 0 {
		return nil, usagef("--observe= names no namespace; leave the equals sign out for all of them")
	}
	for _, name := range names {
		if len(validation.IsDNS1123Label(name)) > 0 {
			return nil, usagef("--observe: %q is not a namespace's name", name)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names))), nil
}
