package conformance

import (
	"bytes"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

// scenario is an entry of a file in testdata/scenarios. docs/dev/testing.md describes the script.
type scenario struct {
	Name  string `yaml:"name"`
	About string `yaml:"about"`
	// Quick names the peers beside which it runs under -short, as in CI.
	Quick []tool `yaml:"quick"`
	// NoHandover is for a scenario that ends with nothing to continue from, or with sides that differ on purpose.
	NoHandover bool `yaml:"noHandover"`
	// Only names the one Helm that can run it.
	Only tool `yaml:"only"`
	// AsTyped compares Helm 3 with decklog's default, server-side apply.
	AsTyped bool `yaml:"asTyped"`
	// OwnFlags are given to decklog's deploys alone, to allow what it would refuse.
	OwnFlags []string `yaml:"ownFlags"`
	Script   string   `yaml:"script"`
	// Files are laid over testdata/base.
	Files files `yaml:"files"`

	// unrecorded says that there is to be no recording of Zarf.
	unrecorded bool
}

// files maps slash-separated paths to contents.
type files map[string]string

// step is a command of a script, with what the lines around it say about it.
type step struct {
	// Name is the step's number among those that are compared, "handover" or "removal". A step without one only
	// prepares, in the same way on both sides.
	Name  string
	Verb  string
	Args  []string
	Files files
	// Fails says that the peer is expected to fail.
	Fails bool
	// Prints are texts to look for in the output.
	Prints []string
	// Turn is how often the tools have changed places before this step.
	Turn int
}

func (s step) String() string { return strings.Join(append([]string{s.Verb}, s.Args...), " ") }

func loadScenarios(t *testing.T) []scenario {
	t.Helper()
	paths, err := filepath.Glob("testdata/scenarios/*.yaml")
	require.NoError(t, err)
	var all []scenario
	names := map[string]bool{}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		var scenarios []scenario
		decoder := yaml.NewDecoder(bytes.NewReader(text))
		decoder.KnownFields(true)
		require.NoError(t, decoder.Decode(&scenarios), path)
		for _, s := range scenarios {
			require.False(t, names[s.Name], "%s: a second scenario is named %s", path, s.Name)
			names[s.Name] = true
		}
		all = append(all, scenarios...)
	}
	return all
}

func baseFiles(t *testing.T) files {
	t.Helper()
	base, found := os.DirFS("testdata/base"), files{}
	require.NoError(t, fs.WalkDir(base, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(base, path)
		found[path] = string(text)
		return err
	}))
	return found
}

// peers returns the tools that decklog is compared with.
func (s scenario) peers() []tool {
	if s.Only != "" {
		return []tool{s.Only}
	}
	if slices.Contains(strings.Fields(s.Script), "deploy") {
		return []tool{zarf}
	}
	return []tool{helm3, helm4}
}

// steps parses the script for a peer. Unless the script has a swap of its own, a handover follows it.
func (s scenario) steps(t *testing.T, peer tool) []step {
	t.Helper()
	current := baseFiles(t)
	maps.Copy(current, s.Files)
	var steps []step
	turn, compared := 0, 0
	for line := range strings.Lines(s.Script) {
		words := strings.Fields(line)
		fails := words[0] == "!" || words[0] == "!"+string(peer)
		if strings.HasPrefix(words[0], "!") {
			words = words[1:]
		}
		next := step{Verb: words[0], Args: words[1:], Files: maps.Clone(current), Fails: fails, Turn: turn}
		switch next.Verb {
		case "use":
			require.True(t, current.overlay(next.Args[0]), "%s has no files under %s", s.Name, next.Args[0])
		case "swap":
			turn++
		case "prints":
			last := &steps[len(steps)-1]
			last.Prints = append(last.Prints, strings.Join(next.Args, " "))
		case "install", "rollback", "uninstall", "deploy", "remove":
			compared++
			next.Name = strconv.Itoa(compared)
			steps = append(steps, next)
		default:
			steps = append(steps, next)
		}
	}
	if turn > 0 || s.NoHandover {
		return steps
	}
	return append(steps, handover(steps, peer, baseFiles(t))...)
}

// overlay copies the files under a folder to the top, and reports whether there were any.
func (f files) overlay(folder string) bool {
	found := false
	for path, text := range maps.Clone(f) {
		if target, ok := strings.CutPrefix(path, folder+"/"); ok {
			f[target], found = text, true
		}
	}
	return found
}

// handover returns the steps by which each tool continues from the other's work. It repeats the last install or
// deploy that succeeded, or else applies the base files, with a new @TURN@. Then it removes everything.
func handover(steps []step, peer tool, base files) []step {
	base["values.yaml"] = "color: red" // without values, those of a failed revision would be reused
	apply, remove := step{Verb: "install", Args: []string{"-f", "values.yaml"}, Files: base}, step{Verb: "uninstall"}
	if peer == zarf {
		apply, remove = step{Verb: "deploy", Files: base}, step{Verb: "remove"}
	}
	for _, s := range steps {
		if s.Verb == apply.Verb && !s.Fails && !strings.Contains(s.String(), "--dry-run") {
			apply.Args, apply.Files = s.Args, s.Files
		}
	}
	apply.Name, apply.Turn = "handover", 1
	remove.Name, remove.Turn, remove.Files = "removal", 1, apply.Files
	return []step{apply, remove}
}
