package cli

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/events"
)

func interactive() bool { return term.IsTerminal(int(os.Stdin.Fd())) }

// ask reads a line from the terminal, without echo if it is a secret. A signal ends the wait.
func (a *app) ask(question string, secret bool) (string, error) {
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
			a.progress.Notice("")
		} else {
			line, _ = bufio.NewReader(os.Stdin).ReadBytes('\n')
		}
		answers <- strings.TrimRight(string(line), "\r\n")
	}()
	select {
	case answer := <-answers:
		return answer, nil
	case <-a.interrupts.once.Done():
		_ = term.Restore(fd, state)
		a.progress.Notice("")
		return "", usagef("cancelled by %w, and nothing was changed", context.Cause(a.interrupts.once))
	}
}

// variablePrompt returns nil when nobody is there to be asked.
func (a *app) variablePrompt() func(name, description, fallback string, sensitive bool) (string, error) {
	if a.yes || !interactive() {
		return nil
	}
	return func(name, description, fallback string, sensitive bool) (string, error) {
		if description != "" {
			a.progress.Notice(description)
		}
		if fallback != "" && !sensitive {
			name += fmt.Sprintf(" [%q]", fallback)
		}
		answer, err := a.ask(name+": ", sensitive)
		return cmp.Or(answer, fallback), err
	}
}

// confirm shows the steps, with each command in full, and asks.
func (a *app) confirm(verb string, req operation.Request) func([]events.Step) error {
	if a.yes {
		return nil
	}
	return func(steps []events.Step) error {
		if !interactive() {
			return usagef("it would run commands that came from the cluster, and there is no terminal to ask on; pass --yes")
		}
		a.progress.Notice(fmt.Sprintf("To %s %s in %s (context %s), decklog will:\n%s",
			verb, label(req.Key), req.Site.Target.Server, req.Site.Target.Context, view.Consent(steps)))
		return a.agree("Go ahead?")
	}
}

// agree returns an error unless the user answers yes.
func (a *app) agree(question string) error {
	answer, err := a.ask(question+" [y/N] ", false)
	if answer = strings.ToLower(strings.TrimSpace(answer)); err != nil || answer == "y" || answer == "yes" {
		return err
	}
	return usagef("not confirmed, so nothing was changed")
}
