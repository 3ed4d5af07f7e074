package fetch

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/decklog/decklog/daemon/internal/stall"
	"github.com/decklog/decklog/events"
)

// CommitOf returns the commit that holds a folder's files, given the name of one of them. It
// is zero if git does not track that file, or is not installed.
func CommitOf(ctx context.Context, dir, file string) (p events.Provenance) {
	ctx, watch := stall.Start(ctx, "git to read the status of "+dir, stall.Limit)
	defer watch.Stop()
	git := func(args ...string) (string, error) {
		// A repository's own settings must not get to run a program.
		cmd := exec.CommandContext(ctx, "git", append([]string{"-C", dir, "--no-optional-locks", "-c", "core.fsmonitor=false"}, args...)...)
		cmd.WaitDelay = time.Second
		output, err := cmd.Output()
		return string(output), err
	}
	if _, err := git("ls-files", "--error-unmatch", "--", file); err != nil {
		return p
	}
	status, err := git("status", "--porcelain=v2", "--branch", "--no-ahead-behind", "--untracked-files=normal", "--", ".")
	for line := range strings.Lines(status) {
		if commit, ok := strings.CutPrefix(line, "# branch.oid "); ok {
			p.Commit = strings.TrimSpace(commit)
		}
		p.Dirty = p.Dirty || !strings.HasPrefix(line, "#")
	}
	if err != nil || p.Commit == "(initial)" {
		return events.Provenance{}
	}
	return p
}

// provenanceOf identifies a chart's folder by its commit, and a .tgz file by its digest.
func provenanceOf(ctx context.Context, path string) events.Provenance {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return CommitOf(ctx, path, "Chart.yaml")
	}
	if data, isFile := readRegular(path); isFile {
		return events.Provenance{Digest: "sha256:" + hexDigest(data)}
	}
	return events.Provenance{}
}
