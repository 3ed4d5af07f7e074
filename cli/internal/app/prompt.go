package app

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/decklog/decklog/cli/internal/view/console"
	"github.com/decklog/decklog/cli/internal/view/phrase"
	"github.com/decklog/decklog/daemon/load"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/events"
)

// Interactive reports whether there is a terminal to ask on.
func Interactive() bool { return term.IsTerminal(int(os.Stdin.Fd())) }

// ask reads a line from the terminal, without echo if it is a secret. A signal ends the wait.
func (a *App) ask(question string, secret bool) (string, error) {
	fd := int(os.Stdin.Fd())
	state, err := term.GetState(fd)
	if err != nil {
		return "", err
	}
	fmt.Fprint(os.Stderr, question)
	answers := make(chan string, 1)
	go func() {
		var line []byte
		if secret {
			line, _ = term.ReadPassword(fd)
			a.Progress.Prompt(console.Prose(""))
		} else {
			line, _ = bufio.NewReader(os.Stdin).ReadBytes('\n')
		}
		answers <- strings.TrimRight(string(line), "\r\n")
	}()
	select {
	case answer := <-answers:
		return answer, nil
	case <-a.Context().Done():
		_ = term.Restore(fd, state)
		a.Progress.Prompt(console.Prose(""))
		return "", Usagef("cancelled by %w, and nothing was changed", context.Cause(a.Context()))
	}
}

// VariablePrompt returns the function that asks for a variable on the terminal.
// It is nil under --yes and without a terminal.
func (a *App) VariablePrompt() func(load.Variable) (string, error) {
	if a.Yes || !Interactive() {
		return nil
	}
	return func(v load.Variable) (string, error) {
		if v.Description != "" {
			a.Progress.Prompt(console.Prose("%s", v.Description))
		}
		question := v.Name
		if v.Default != "" && !v.Sensitive {
			question += fmt.Sprintf(" [%q]", v.Default)
		}
		answer, err := a.ask(question+": ", v.Sensitive)
		return cmp.Or(answer, v.Default), err
	}
}

// Confirm returns the function that shows the steps, with each command in full,
// and asks whether to run them. It is nil under --yes.
func (a *App) Confirm(kind events.OperationKind, req operation.Request) func([]events.Step) error {
	if a.Yes {
		return nil
	}
	return func(steps []events.Step) error {
		if !Interactive() {
			return Usagef("it would run commands that came from the cluster, and there is no terminal to ask on; pass --yes")
		}
		return a.agreeTo(steps, fmt.Sprintf("To %s %s %s, decklog will:", phrase.Verb(kind), phrase.Key(req.Key), phrase.Where("in", req.Site.Target)))
	}
}

// ConfirmCreate returns the function that shows a source's onCreate actions in
// full, and asks whether to run them. It is nil under --yes.
func (a *App) ConfirmCreate() func([]events.Step) error {
	if a.Yes {
		return nil
	}
	return func(steps []events.Step) error {
		if !Interactive() {
			return Usagef("the source has onCreate actions to run on this machine, and there is no terminal to ask on; pass --yes, or deploy an archive that Zarf has built")
		}
		return a.agreeTo(steps, "To build this source, even for a dry run, decklog will first do this on this machine:")
	}
}

// agreeTo shows some steps after an introduction, and returns an error unless the user agrees to them.
func (a *App) agreeTo(steps []events.Step, introduction string) error {
	text := console.Prose("%s", introduction)
	text.Verbatimf("%s", phrase.Consent(steps))
	a.Progress.Prompt(text)
	return a.Agree("Go ahead?")
}

// Agree returns an error unless the user answers yes.
func (a *App) Agree(question string) error {
	answer, err := a.ask(question+" [y/N] ", false)
	if err != nil {
		return err
	}
	switch strings.ToLower(strings.TrimSpace(answer)) {
	case "y", "yes":
		return nil
	default:
		return Usagef("not confirmed, so nothing was changed")
	}
}

// RequireConsent refuses to go on if the user has not said --yes, and cannot be asked. Its error ends with the action.
func (a *App) RequireConsent(action string) error {
	if a.Yes || Interactive() {
		return nil
	}
	return Usagef("there is no terminal to ask on; pass --yes to %s", action)
}
