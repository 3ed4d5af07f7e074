package conformance

import (
	"slices"

	"github.com/stretchr/testify/require"
)

type tool string

const (
	decklog tool = "decklog"
	helm3   tool = "helm3"
	helm4   tool = "helm4"
	zarf    tool = "zarf"
)

// release is the name that `install` gives to the chart.
const release = "app"

// commands returns the arguments of each run of the tool's program that makes up a step.
func (w *workspace) commands(tool tool, verb string, args []string) [][]string {
	var command []string
	switch tool {
	case decklog:
		command = w.decklogCommand(verb, args)
	case helm3:
		command = w.helmCommand(verb, helm3Flags(args))
	case helm4:
		command = w.helmCommand(verb, args)
	case zarf:
		return w.zarfCommands(verb, args)
	}
	require.NotEmpty(w.t, command, "%s has no command for %s", tool, verb)
	return [][]string{command}
}

func (w *workspace) decklogCommand(verb string, args []string) []string {
	if verb == "install" && w.clientSide && len(w.before.records) == 0 {
		args = append(slices.Clone(args), "--server-side=false")
	}
	if verb == "rollback" && len(args) > 0 {
		args = append([]string{"--to"}, args...)
	}
	return slices.Concat(map[string][]string{
		"install":   {"install", release, "./chart", "-n", w.name},
		"rollback":  {"rollback", release, "-n", w.name, "--yes"},
		"uninstall": {"remove", release, "-n", w.name, "--yes"},
		"deploy":    append([]string{"deploy", ".", "--connected", "--confirm"}, w.ownFlags...),
		"remove":    {"remove", w.name, "--confirm"},
	}[verb], args)
}

func (w *workspace) helmCommand(verb string, args []string) []string {
	return slices.Concat(map[string][]string{
		"install":   {"upgrade", "--install", release, "./chart", "-n", w.name},
		"rollback":  {"rollback", release, "-n", w.name},
		"uninstall": {"uninstall", release, "-n", w.name},
	}[verb], args)
}

// helm3Flags spells Helm 4's flags as Helm 3 does.
func helm3Flags(args []string) []string {
	var flags []string
	for _, arg := range args {
		switch arg {
		case "--force-conflicts": // Helm 3 always overwrites
		case "--force-replace":
			flags = append(flags, "--force")
		case "--rollback-on-failure":
			flags = append(flags, "--atomic")
		default:
			flags = append(flags, arg)
		}
	}
	return flags
}

func (w *workspace) zarfCommands(verb string, args []string) [][]string {
	if verb == "remove" {
		return [][]string{append([]string{"package", "remove", w.name, "--confirm"}, args...)}
	}
	args = slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return arg == "--prune" }) // decklog's own
	archive := "zarf-package-" + w.name + "-amd64.tar.zst"
	return [][]string{
		{"package", "create", ".", "--confirm", "--skip-sbom", "--architecture", "amd64"},
		append([]string{"package", "deploy", archive, "--connected", "--confirm"}, args...),
	}
}
