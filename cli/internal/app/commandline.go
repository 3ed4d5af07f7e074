package app

import (
	"net/url"
	"regexp"
	"strings"

	"github.com/decklog/decklog/cli/internal/view/phrase"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/events"
)

// CommandOn spells a command on a package, with the flags that led this one to it.
// It repeats no other flag, as some hold secrets.
func (a *App) CommandOn(name string, key events.Key) string {
	words := []string{"decklog", name, phrase.Key(key)}
	if key.StateNamespace != operation.DefaultStateNamespace {
		words = append(words, "--state-namespace", key.StateNamespace)
	}
	server, err := url.Parse(a.Given.Overrides.Server)
	if err != nil {
		server = &url.URL{}
	}
	server.User = nil
	for _, flag := range [][2]string{
		{"--kubeconfig", a.Given.Kubeconfig}, {"--context", a.Given.Context},
		{"--kube-apiserver", server.String()}, {"--kube-ca-file", a.kubeCAFile}, {"--home", a.homeDir},
	} {
		if flag[1] != "" {
			words = append(words, flag[0], shellWord(flag[1]))
		}
	}
	return strings.Join(words, " ")
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
