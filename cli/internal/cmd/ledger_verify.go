package cmd

import (
	"errors"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/cli/internal/flagvalue"
	"github.com/decklog/decklog/cli/internal/help"
	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/daemon/audit"
	"github.com/decklog/decklog/daemon/signing"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
)

type verifyCommand struct {
	app                    *app.App
	heads, revokedKeys     []string
	allowedSigners         flagvalue.File
	fleet, strict, partial bool
}

func ledgerVerify(a *app.App) *cobra.Command {
	c := &verifyCommand{app: a}
	cmd := &cobra.Command{
		Use:   "verify [FILE]",
		Short: "Check that no event was changed, dropped or reordered",
		Long: `Check that no event was changed, dropped or reordered, in the ledger or in FILE, which is a
backup or a JSON Lines export. If one was, decklog names the first bad event and exits 4.

Each event holds the hash of the one before. That chain cannot show that the newest events were cut off, or
that all were rewritten, so decklog also compares it with witnesses: the mirror, the package secrets, and each
--head. It exits 4 if a witness cannot be asked and no other makes up for that.

An export that was filtered, or made with --fleet, is checked ledger by ledger, and decklog lists the events
that it leaves out. Only the ledger or its mirror can show that a filter made those gaps. Without either,
decklog exits 4 unless you give --partial.

With --allowed-signers, decklog also exits 4 unless every event is covered by the signature of a key in that
file. An auditor needs only that file and an export.`,
		Example: `decklog ledger verify

# Check that the ledger still has what it had last quarter
decklog ledger verify --head "$(cat noted-last-quarter.txt)"

# Check an export and its signatures
decklog ledger verify export.jsonl --allowed-signers allowed_signers`,
		Args: cobra.MaximumNArgs(1),
		RunE: c.run,
	}
	cmd.Flags().StringArrayVar(&c.heads, "head", nil, "a `head` that \"decklog ledger head\" printed earlier, which the ledger must still contain (repeatable)")
	cmd.Flags().Var(&c.allowedSigners, "allowed-signers", "require signatures by the keys in this `file`, in the format of ssh-keygen -Y verify")
	cmd.Flags().StringArrayVar(&c.revokedKeys, "revoked-keys", nil, "do not count signatures by the keys in this `file`: public keys, or a KRL from ssh-keygen -k (repeatable)")
	cmd.Flags().BoolVar(&c.fleet, "fleet", false, "check every ledger in the NATS stream")
	cmd.Flags().BoolVar(&c.strict, "strict", false, "also fail if events are left out, if a witness cannot be asked or knows of later events, if no witness agrees, or, with --fleet, if a ledger is missing")
	cmd.Flags().BoolVar(&c.partial, "partial", false, "accept that FILE leaves out events, and check the rest")
	help.GroupFlags(cmd, "Flags", "head", "strict", "partial", "allowed-signers", "revoked-keys", "fleet")
	return cmd
}

// verifyGCPercent trades a sixth more time for a fifth less memory, most of which is held to the end.
const verifyGCPercent = 60

func (c *verifyCommand) run(_ *cobra.Command, args []string) error {
	if os.Getenv("GOGC") == "" {
		defer debug.SetGCPercent(debug.SetGCPercent(verifyGCPercent))
	}
	verifier := newVerifier(c.app)
	verifier.Strict = c.strict
	for _, text := range c.heads {
		head, err := events.ParseMark(text)
		if err != nil {
			return app.Usagef("--head: %w, as `decklog ledger head` prints it", err)
		}
		verifier.Heads = append(verifier.Heads, head)
	}
	var err error
	if verifier.Signers, err = c.signers(); err != nil {
		return err
	}
	switch {
	case c.fleet && len(args) > 0:
		return app.Usagef("verify takes a file or --fleet, not both")
	case c.partial && len(args) == 0:
		return app.Usagef("--partial is for an export, so it needs a file")
	case c.fleet:
		return c.verifyFleet(verifier)
	}
	result, err := c.verifyOne(verifier, args)
	if !hasVerification(err) {
		return err
	}
	return errors.Join(app.Show(c.app, result, view.PrintVerification), err)
}

// signers returns nil if no signatures are required.
func (c *verifyCommand) signers() (*signing.Allowed, error) {
	if !c.allowedSigners.Given && len(c.revokedKeys) > 0 {
		return nil, app.Usagef("--revoked-keys needs --allowed-signers, without which no signature is checked")
	} else if !c.allowedSigners.Given {
		return nil, nil
	}
	allowed, err := signing.ReadAllowed(c.allowedSigners.Path)
	if err != nil {
		return nil, app.Usagef("--allowed-signers: %w", err)
	}
	for _, fault := range allowed.Skipped {
		c.app.Warn("a line of --allowed-signers allows nobody: " + fault.Error())
	}
	if allowed.Revoked, err = signing.ReadRevoked(c.revokedKeys...); err != nil {
		return nil, app.Usagef("--revoked-keys: %w", err)
	}
	return allowed, nil
}

func (c *verifyCommand) verifyFleet(verifier audit.Verifier) error {
	if _, err := c.app.MirrorHome(); err != nil {
		return err
	}
	var err error
	if verifier.NATS, err = c.app.FleetMirror(); err != nil {
		return err
	}
	// The chart gives a mere reader no package secret. The result still says that those were not asked, and --strict fails.
	verifier.AllowUnreachable = verifier.NATS.ReadOnly()
	results, err := verifier.Fleet(c.app.MirrorContext())
	if !hasVerification(err) {
		return err
	}
	return errors.Join(app.Show(c.app, results, view.PrintVerifications), err)
}

// verifyOne checks the file that args names, or else the home. A ledger that is too damaged to open has a result too.
func (c *verifyCommand) verifyOne(verifier audit.Verifier, args []string) (audit.Verification, error) {
	verifier.NATS = c.app.WitnessMirror(len(args) == 0)
	if len(args) > 0 {
		return verifier.Copy(c.app.MirrorContext(), args[0], c.partial)
	}
	home, err := c.app.OpenHome()
	if err != nil {
		return audit.Verification{Fault: err.Error(), Witnesses: []ledger.WitnessResult{}}, err
	}
	return verifier.Home(c.app.MirrorContext(), home)
}

// newVerifier returns a verifier whose witnesses are those that the global flags lead to.
func newVerifier(a *app.App) audit.Verifier {
	dir, _ := a.HomePath() // a copy can be verified without a home
	return audit.Verifier{NATS: a.NATS, HomeDir: dir, Access: &a.Access, StateNamespace: a.StateNamespace, Notice: a.Progress.Notice}
}

// hasVerification reports whether a check that returned err has a result to print.
func hasVerification(err error) bool {
	return err == nil || errors.Is(err, ledger.ErrDamaged) || errors.Is(err, audit.ErrUnproven)
}
