package cli

import (
	"errors"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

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
Package resource asks for.`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) (err error) {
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
	return cmd
}
