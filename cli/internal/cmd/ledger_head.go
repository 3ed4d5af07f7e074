package cmd

import (
	"bytes"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/cli/internal/flagvalue"
	"github.com/decklog/decklog/cli/internal/view/console"
	"github.com/decklog/decklog/daemon/audit"
	"github.com/decklog/decklog/events"
)

type headCommand struct {
	app       *app.App
	signature flagvalue.File
}

func ledgerHead(a *app.App) *cobra.Command {
	c := &headCommand{app: a}
	cmd := &cobra.Command{
		Use:   "head",
		Short: "Print the newest event's number and hash, to keep elsewhere",
		Long: `Print LEDGER:SEQ:HASH, which is the ledger's id and the number and hash of its newest event.
Keep that line somewhere else. With it, "decklog ledger verify --head" can later show that nothing up to that
event was changed or cut off.`,
		Example: `decklog ledger head > head.txt

# Sign the line, and check the signature without decklog
decklog ledger head --signature head.sig > head.txt
ssh-keygen -Y verify -n decklog -f allowed_signers -I ci@example.com \
  -s head.sig < head.txt`,
		Args: cobra.NoArgs,
		RunE: c.run,
	}
	cmd.Flags().Var(&c.signature, "signature", "sign what is printed, and write the signature to this `file`; the SSH key is $"+app.SigningKeyVariable)
	return cmd
}

func (c *headCommand) run(*cobra.Command, []string) error {
	home, err := c.app.OpenHome()
	if err != nil {
		return err
	}
	last, err := audit.Head(c.app.Context(), home)
	if err != nil {
		return err
	}
	if !c.signature.Given {
		return c.print(last)
	}
	return c.printSigned(last)
}

func (c *headCommand) print(last events.Mark) error {
	return app.Show(c.app, last, func(w io.Writer, last events.Mark) error { return console.Line(w, "%s", last) })
}

// printSigned prints nothing unless the signature has been written.
func (c *headCommand) printSigned(last events.Mark) error {
	signer, err := c.app.Signer()
	if err != nil {
		return err
	} else if signer == nil {
		return app.Usagef("--signature needs a key; set %s to the path of an SSH key", app.SigningKeyVariable)
	}
	var text bytes.Buffer
	stdout := c.app.Stdout
	c.app.Stdout = &text
	if err := c.print(last); err != nil {
		return err
	}
	signature, err := signer.Sign(c.app.Context(), text.Bytes())
	if err != nil {
		return err
	}
	if err := os.WriteFile(c.signature.Path, signature, 0o666); err != nil {
		return app.Usagef("--signature: %w", err)
	}
	_, err = text.WriteTo(stdout)
	return err
}
