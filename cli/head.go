package cli

import (
	"bytes"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/daemon/audit"
	"github.com/decklog/decklog/events"
)

type headCommand struct {
	*app
	signature fileFlag
}

func newHeadCommand(a *app) *cobra.Command {
	c := &headCommand{app: a}
	cmd := &cobra.Command{
		Use:   "head",
		Short: "Print the newest event's number and hash, to be kept elsewhere",
		Long: `Print LEDGER:SEQ:HASH for the newest event. Whoever keeps that line can later
show, with verify --head, that nothing up to that event was changed or cut.`,
		Example: `  decklog ledger head --signature head.sig > head.txt
  ssh-keygen -Y verify -n decklog -f allowed_signers -I ci@example.com -s head.sig < head.txt`,
		Args: cobra.NoArgs,
		RunE: c.run,
	}
	cmd.Flags().Var(&c.signature, "signature", "write to this `file` a signature of what is printed, by $"+signingKeyVariable)
	return cmd
}

func (c *headCommand) run(*cobra.Command, []string) error {
	home, err := c.openHome()
	if err != nil {
		return err
	}
	last, err := audit.Head(c.interrupts.once, home)
	if err != nil {
		return err
	}
	if !c.signature.given {
		return c.print(last)
	}
	return c.printSigned(last)
}

func (c *headCommand) print(last events.Mark) error {
	return show(c.app, last, func(w io.Writer, last events.Mark) error { return view.Line(w, "%s", last) })
}

// printSigned prints nothing unless the signature has been written.
func (c *headCommand) printSigned(last events.Mark) error {
	if err := c.signatures.loadSigner(c.interrupts.once); err != nil {
		return err
	} else if c.signatures.signer == nil {
		return usagef("--signature needs a key; set %s to the path of an SSH key", signingKeyVariable)
	}
	var text bytes.Buffer
	stdout := c.stdout
	c.stdout = &text
	if err := c.print(last); err != nil {
		return err
	}
	signature, err := c.signatures.signer.SignContext(c.interrupts.once, text.Bytes())
	if err != nil {
		return err
	}
	if err := os.WriteFile(c.signature.path, signature, 0o666); err != nil {
		return usagef("--signature: %w", err)
	}
	_, err = text.WriteTo(stdout)
	return err
}
