package app

import (
	"cmp"
	"net/url"
	"regexp"
	"strings"

	"github.com/decklog/decklog/cli/internal/view/phrase"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/events"
)

// CommandOn spells a command on a package, with the flags that led this one to it.
// It repeats no other flag, as some hold secrets.
func (a *App) CommandOn(name string, key events.Key) string { return a.CommandIn("", name, key) }

// CommandIn is [App.CommandOn] in another context, unless that is empty.
func (a *App) CommandIn(context, name string, key events.Key) string {
	return withFlags(PlainCommand(name, key), [][2]string{
		{"--kubeconfig", a.Given.Kubeconfig}, {"--context", cmp.Or(context, a.Given.Context)},
		{"--kube-apiserver", a.givenServer()}, {"--kube-ca-file", a.kubeCAFile}, {"--home", a.homeDir},
	})
}

// PlainCommand spells a command on a package without the flags that choose a cluster and a home.
func PlainCommand(name string, key events.Key) string {
	command := "decklog " + name + " " + phrase.Key(key)
	if key.StateNamespace != operation.DefaultStateNamespace {
		command += " --state-namespace " + key.StateNamespace
	}
	return command
}

// KubectlIn spells a kubectl command for the cluster of this command, or of another context unless that is empty.
func (a *App) KubectlIn(context, arguments string) string {
	if a.Access.Kubeconfig == a.Given.Kubeconfig {
		context = cmp.Or(context, a.Access.Context) // it may come from Helm's environment, which kubectl does not read
	}
	return withFlags("kubectl "+arguments, [][2]string{
		{"--kubeconfig", a.Given.Kubeconfig}, {"--context", cmp.Or(context, a.Given.Context)},
		{"--server", a.givenServer()}, {"--certificate-authority", a.kubeCAFile},
	})
}

// givenServer returns the address that --kube-apiserver gives, less its credentials.
func (a *App) givenServer() string {
	server, err := url.Parse(a.Given.Overrides.Server)
	if err != nil {
		return ""
	}
	server.User = nil
	return server.String()
}

// withFlags adds to a command those of some flags that have a value.
func withFlags(command string, flags [][2]string) string {
	for _, flag := range flags {
		if flag[1] != "" {
			command += " " + flag[0] + " " + ShellWord(flag[1])
		}
	}
	return command
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// ShellWord quotes text, if need be, so that a shell takes it as one word and expands nothing in it.
func ShellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
