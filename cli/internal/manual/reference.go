package main

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/mitchellh/go-wordwrap"
	"github.com/spf13/cobra"

	"github.com/decklog/decklog/cli/internal/help"
)

const referenceIntro = `<!-- Generated from the commands' help by "make docs". Do not edit: change the help, and run that again. -->

# Commands

This page lists every command with its examples and flags, as ` + "`decklog COMMAND --help`" + ` prints them.
[Settings](settings.md) covers the environment variables, [Queries](queries.md) how the ledger answers, and
[Output](output.md) the exit codes and the JSON.

`

// furtherReading links commands, by their paths, to the pages that have their guides and their rules.
var furtherReading = map[string]string{
	"decklog install":        "[Deploy a chart](../guides/deploy-a-chart.md), [Charts](charts.md), [Applying](applying.md), [Hooks](hooks.md), [Readiness](readiness.md), [Differences](differences.md)",
	"decklog deploy":         "[Write a package](../guides/write-a-package.md), [Packages](packages.md), [Sources](sources.md), [Variables](variables.md), [Operations](operations.md), [Stored data](data.md), [Air gap](airgap.md), [Signatures](signatures.md), [Bundles](bundles.md)",
	"decklog rollback":       "[Roll back and remove](../guides/roll-back-and-remove.md), [Rollback](rollback.md)",
	"decklog remove":         "[Roll back and remove](../guides/roll-back-and-remove.md), [Removal](removal.md), [Stored data](data.md), [Actions](actions.md)",
	"decklog cancel":         "[Operations](operations.md), [Recovery](recovery.md)",
	"decklog diff":           "[Preview changes](../guides/preview-changes.md), [Changes](changes.md)",
	"decklog drift":          "[the guide to drift](../guides/drift.md), [Drift](drift.md)",
	"decklog list":           "[Queries](queries.md)",
	"decklog status":         "[When a deploy fails](../guides/when-a-deploy-fails.md), [Queries](queries.md), [The terminal](terminal.md)",
	"decklog failed":         "[CI](../guides/ci.md), [Queries](queries.md)",
	"decklog log":            "[Changes](changes.md), [Queries](queries.md)",
	"decklog history":        "[Audit](audit.md), [Events](events.md), [Queries](queries.md)",
	"decklog recover":        "[When a deploy fails](../guides/when-a-deploy-fails.md), [Recovery](recovery.md)",
	"decklog rebuild":        "[Recovery](recovery.md), [Mirror](mirror.md)",
	"decklog ledger":         "[the guide to audits](../guides/audit.md), [Audit](audit.md)",
	"decklog ledger verify":  "[Audit](audit.md)",
	"decklog ledger restore": "[Audit](audit.md)",
	"decklog ledger flush":   "[Mirror](mirror.md)",
	"decklog daemon":         "[the guide to the daemon](../guides/daemon.md), [Daemon](daemon.md)",
	"decklog version":        "[Upgrading](../upgrading.md)",
}

// reference returns the text of docs/reference/commands.md.
func reference(root *cobra.Command) string {
	var out document
	out.WriteString(referenceIntro)
	groups := help.PageOf(root).Commands
	for _, group := range groups {
		out.commandList(group)
	}
	out.paragraph("The [global flags](#global-flags) are at the end.")
	for _, group := range groups {
		out.paragraph("## " + group.Heading)
		for _, cmd := range group.Members {
			out.command(cmd)
		}
	}
	out.paragraph("## Global flags")
	out.paragraph(help.GlobalFlagsIntro + " [Settings](settings.md) and [Mirror](mirror.md) say more about them.")
	out.flags(help.GlobalFlags(root))
	return strings.TrimSuffix(out.String(), "\n")
}

// document gathers blocks of Markdown, each followed by an empty line.
type document struct{ strings.Builder }

func (d *document) command(cmd *cobra.Command) {
	page := help.PageOf(cmd)
	d.paragraph("### " + cmd.CommandPath())
	d.paragraph(markdown(page.Intro))
	d.codeBlock("text", strings.Join(page.Usage, "\n"))
	d.codeBlock("sh", page.Example)
	for _, paragraph := range page.Details {
		d.paragraph(markdown(paragraph))
	}
	if links := furtherReading[cmd.CommandPath()]; links != "" {
		d.paragraph("See also " + links + ".")
	}
	d.flags(page.Flags)
	for _, group := range page.Commands {
		d.commandList(group)
		for _, sub := range group.Members {
			d.command(sub)
		}
	}
}

func (d *document) commandList(group help.Group[*cobra.Command]) {
	d.paragraph("**" + group.Heading + "**")
	for _, cmd := range group.Members {
		anchor := strings.ReplaceAll(cmd.CommandPath(), " ", "-")
		d.item(fmt.Sprintf("[`%s`](#%s): %s", cmd.Name(), anchor, markdown(cmd.Short)))
	}
	d.WriteString("\n")
}

func (d *document) flags(groups []help.Group[help.Flag]) {
	for _, group := range groups {
		d.paragraph("**" + markdown(group.Heading) + "**")
		for _, flag := range group.Members {
			d.item("`" + flag.Syntax + "`: " + markdown(flag.Text))
		}
		d.WriteString("\n")
	}
}

func (d *document) paragraph(text string) { d.WriteString(wrap(text) + "\n\n") }

func (d *document) item(text string) {
	d.WriteString("- " + strings.ReplaceAll(wrap(text), "\n", "\n  ") + "\n")
}

func (d *document) codeBlock(language, text string) {
	d.WriteString("```" + language + "\n" + text + "\n```\n\n")
}

// lineWidth leaves room for a list's indentation within 120 columns.
const lineWidth = 118

// unbreakable matches code, the text of a link, and a lone dash, which would start a list at the beginning of a line.
var unbreakable = regexp.MustCompile("`[^`]*`|\\[[^]]*]| - ")

// wrap breaks Markdown into lines at the spaces where that is harmless.
func wrap(text string) string {
	const noBreakSpace = "\u00a0"
	text = unbreakable.ReplaceAllStringFunc(text, func(span string) string { return strings.ReplaceAll(span, " ", noBreakSpace) })
	return strings.ReplaceAll(wordwrap.WrapString(text, lineWidth), noBreakSpace, " ")
}
