package action

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/decklog/decklog/events"
)

const (
	helmContext = "HELM_KUBECONTEXT"
	helmServer  = "HELM_KUBEAPISERVER"
)

// environment returns a command's environment, in which later entries win. But
// for the pinned kubeconfig, the order is Zarf's.
func environment(a events.Action, in Setting) []string {
	redirects := helmRedirects(in.Env)
	inherited := slices.DeleteFunc(slices.Clone(in.Env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(redirects, name)
	})
	kubeconfig := in.Kubeconfig
	if lookup(a.Env, helmContext) != "" {
		// The first file keeps the current context, and the others have the one that the action names.
		kubeconfig += string(filepath.ListSeparator) + in.Target.Kubeconfig
	}
	return slices.Concat(inherited, []string{"PWD=" + workDir(a, in), "KUBECONFIG=" + kubeconfig}, a.Env, in.Variables)
}

// helmRedirects names the variables of an environment that would lead helm
// away from the current context of its kubeconfig.
func helmRedirects(env []string) []string {
	names := []string{helmContext}
	if lookup(env, helmServer) != "" {
		// The rest are then meant for that server.
		names = append(names, helmServer, "HELM_KUBETOKEN", "HELM_KUBECAFILE", "HELM_KUBETLS_SERVER_NAME", "HELM_KUBEINSECURE_SKIP_TLS_VERIFY")
	}
	return slices.DeleteFunc(names, func(name string) bool { return lookup(env, name) == "" })
}

// lookup returns a variable's value in an environment, or "".
func lookup(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if value, found := strings.CutPrefix(entry, name+"="); found {
			return value
		}
	}
	return ""
}
