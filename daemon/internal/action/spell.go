package action

import (
	"slices"
	"strings"

	"github.com/decklog/decklog/events"
)

// Spell returns a command as a line that a person can paste into a shell. The
// pinned kubeconfig is gone by then, so the line names the files that it was
// made from and, in a comment, the context. An action's own KUBECONFIG replaces both.
// The line stops at any of the needed variables that the person has not set.
func Spell(a events.Action, in Setting, needed ...string) string {
	if script, err := Script(a.Cmd, environment(a, in)); err == nil {
		a.Cmd = script
	}
	var env, comment []string
	for _, name := range helmRedirects(in.Env) {
		env = append(env, name+"=")
	}
	ownKubeconfig := slices.ContainsFunc(a.Env, func(entry string) bool { return strings.HasPrefix(entry, "KUBECONFIG=") })
	if !ownKubeconfig && in.Target.Context != "" {
		env = append(env, "KUBECONFIG="+in.Target.Kubeconfig)
		comment = []string{"# with", quote(in.Target.Context), "as the current context"}
	}

	words := []string{"cd", quote(workDir(a, in)), "&&"}
	for _, name := range needed {
		words = append(words, name+`="${`+name+`:?}"`)
	}
	for _, entry := range append(env, a.Env...) {
		name, value, _ := strings.Cut(entry, "=")
		words = append(words, name+"="+quote(value))
	}
	words = append(words, shell(a), "-e", "-c", quote(strings.TrimSpace(a.Cmd)))
	return strings.Join(append(words, comment...), " ")
}

func quote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }
