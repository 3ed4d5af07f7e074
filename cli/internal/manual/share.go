package main

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
	"github.com/spf13/pflag"

	"github.com/decklog/decklog/cli/internal/help"
)

// writeShare writes the completions and the man pages to where the shells and man look for them under a share folder.
func writeShare(root *cobra.Command, dir string) error {
	return errors.Join(
		writeFile(filepath.Join(dir, "bash-completion/completions/decklog"), func(w io.Writer) error { return root.GenBashCompletionV2(w, true) }),
		writeFile(filepath.Join(dir, "zsh/site-functions/_decklog"), root.GenZshCompletion),
		writeFile(filepath.Join(dir, "fish/vendor_completions.d/decklog.fish"), func(w io.Writer) error { return root.GenFishCompletion(w, true) }),
		writeManPages(root, filepath.Join(dir, "man/man1")),
	)
}

func writeFile(path string, generate func(io.Writer) error) error {
	var content bytes.Buffer
	if err := errors.Join(generate(&content), os.MkdirAll(filepath.Dir(path), 0o755)); err != nil {
		return err
	}
	return os.WriteFile(path, content.Bytes(), 0o644)
}

func writeManPages(root *cobra.Command, dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return doc.GenManTree(forMan(root), &doc.GenManHeader{Source: "decklog " + root.Version, Manual: "decklog manual"}, dir)
}

// forMan returns a copy of a command and its subcommands for cobra/doc to print. That library would list the flags
// in one alphabetical block, and all global flags on every page. So the copy has no flags, and
// its Long, which the library reads as Markdown, lists them in the help's groups.
func forMan(cmd *cobra.Command) *cobra.Command {
	page := help.PageOf(cmd)
	standIn := &cobra.Command{
		Use:               cmd.Use,
		Short:             cmd.Short,
		Long:              manBody(cmd, page),
		Example:           page.Example,
		Run:               func(*cobra.Command, []string) {}, // without it, a command gets no page
		DisableAutoGenTag: true,
	}
	standIn.InitDefaultHelpFlag()
	standIn.Flags().VisitAll(func(flag *pflag.Flag) { flag.Hidden = true })
	for _, group := range page.Commands {
		for _, sub := range group.Members {
			standIn.AddCommand(forMan(sub))
		}
	}
	return standIn
}

func manBody(cmd *cobra.Command, page help.Page) string {
	blocks := []string{markdown(page.Intro)}
	for _, paragraph := range page.Details {
		blocks = append(blocks, markdown(paragraph))
	}
	if len(page.Commands) > 0 {
		blocks = append(blocks, "# COMMANDS")
		blocks = append(blocks, definitions(page.Commands, func(sub *cobra.Command) (string, string) { return sub.Name(), sub.Short })...)
	}
	flags, intro := page.Flags, "The flags that every command takes are in **decklog**(1)."
	if !cmd.HasParent() {
		flags, intro = help.GlobalFlags(cmd), help.GlobalFlagsIntro
	}
	blocks = append(blocks, "# OPTIONS", intro)
	blocks = append(blocks, definitions(flags, func(flag help.Flag) (string, string) { return flag.Syntax, flag.Text })...)
	return strings.Join(blocks, "\n\n")
}

// definitions returns the blocks of Markdown for a subsection for each group, with a list of its terms and their texts.
func definitions[T any](groups []help.Group[T], cells func(T) (term, text string)) (blocks []string) {
	for _, group := range groups {
		blocks = append(blocks, "### "+group.Heading)
		for _, member := range group.Members {
			term, text := cells(member)
			blocks = append(blocks, "`"+term+"`\n: "+markdown(text))
		}
	}
	return blocks
}
