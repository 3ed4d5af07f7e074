package helmchart

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"helm.sh/helm/v3/pkg/helmpath"
	"helm.sh/helm/v3/pkg/plugin"
	"sigs.k8s.io/yaml"

	"github.com/decklog/decklog/daemon/internal/stall"
	"github.com/decklog/decklog/daemon/spec"
)

// findPostRenderer finds a post-renderer: a plugin of Helm 4's by its name, or else a program, as Helm 3 takes.
func findPostRenderer(name string, args []string) (*spec.PostRenderer, error) {
	if dir, commands := findPlugin(name); dir != "" {
		f, err := pluginFilter(name, dir, commands, args)
		return &spec.PostRenderer{Run: f.run, Hooks: true}, err
	}
	program, err := exec.LookPath(name)
	if err != nil {
		return nil, fmt.Errorf("--post-renderer %s is neither a program nor a post-renderer in `helm plugin list`: %w", name, errors.Unwrap(err))
	}
	return &spec.PostRenderer{Run: filter{program: program, args: args}.run}, nil
}

// findPlugin returns the folder of a post-renderer plugin, or "", and its command for each platform.
func findPlugin(name string) (dir string, commands []plugin.PlatformCommand) {
	for _, root := range filepath.SplitList(cmp.Or(os.Getenv("HELM_PLUGINS"), helmpath.DataPath("plugins"))) {
		entries, _ := os.ReadDir(root)
		for _, entry := range entries {
			var metadata struct {
				Name, Type    string
				RuntimeConfig struct{ PlatformCommand []plugin.PlatformCommand }
			}
			dir := filepath.Join(root, entry.Name())
			text, _ := os.ReadFile(filepath.Join(dir, plugin.PluginFileName))
			if yaml.Unmarshal(text, &metadata) == nil && metadata.Name == name && metadata.Type == "postrenderer/v1" {
				return dir, metadata.RuntimeConfig.PlatformCommand
			}
		}
	}
	return "", nil
}

func pluginFilter(name, dir string, commands []plugin.PlatformCommand, args []string) (filter, error) {
	own := map[string]string{"HELM_PLUGIN_NAME": name, "HELM_PLUGIN_DIR": dir}
	expand := func(text string) string {
		return os.Expand(text, func(variable string) string { return cmp.Or(own[variable], os.Getenv(variable)) })
	}
	// Helm's choice for the platform expands the first word from this process's environment, so it is given a stand-in.
	for i := range commands {
		commands[i].Command = "program " + commands[i].Command
	}
	_, words, err := plugin.PrepareCommands(commands, false, nil)
	if err != nil {
		return filter{}, fmt.Errorf("the plugin %s has no command for this platform, and decklog runs no Wasm", name)
	}
	for i := range words {
		words[i] = expand(words[i])
	}
	return filter{program: words[0], args: append(words[1:], args...), env: []string{"HELM_PLUGIN_NAME=" + name, "HELM_PLUGIN_DIR=" + dir}}, nil
}

// postRenderLimit is how long one run of a post-renderer may take. It is the default timeout of Helm's own waits.
const postRenderLimit = 5 * time.Minute

// filter is a program that reads a manifest and prints another.
type filter struct {
	program   string
	args, env []string
}

func (f filter) run(ctx context.Context, manifest string) (string, error) {
	ctx, watch := stall.Start(ctx, "the post-renderer "+f.program, postRenderLimit)
	defer watch.Stop()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, f.program, f.args...)
	cmd.Stdin, cmd.Stderr, cmd.Env, cmd.WaitDelay = strings.NewReader(manifest), &stderr, append(os.Environ(), f.env...), time.Second
	output, err := cmd.Output()
	switch {
	case err != nil:
		return "", fmt.Errorf("the post-renderer %s failed: %w: %s", f.program, watch.Explain(err), bytes.TrimSpace(stderr.Bytes()))
	case len(bytes.TrimSpace(output)) == 0 && strings.TrimSpace(manifest) != "":
		return "", fmt.Errorf("the post-renderer %s printed nothing, which would delete every object", f.program)
	}
	return string(output), nil
}
