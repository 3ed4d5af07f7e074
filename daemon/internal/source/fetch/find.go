package fetch

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/decklog/decklog/daemon/internal/parallel"
	"github.com/decklog/decklog/events"
)

// Lookup is the chart that a Helm command line names.
type Lookup struct {
	// Chart is a path, a URL, an oci:// reference, repo/chart, or a name in Repo.
	Chart, Repo string
	// Version and UpdateDependencies are as in [Ref].
	Version            string
	UpdateDependencies bool
}

// Find looks for a chart where Helm does, in the same order.
func (c Client) Find(ctx context.Context, l Lookup) (Fetched, error) {
	name := strings.TrimSpace(l.Chart)
	if strings.Contains(name, "://") {
		return c.Fetch(ctx, Ref{URL: name, Version: l.Version})
	}
	if l.Repo != "" {
		return c.Fetch(ctx, Ref{URL: l.Repo, Name: name, Version: l.Version})
	}
	if _, err := os.Stat(name); err != nil && !filepath.IsAbs(name) && !strings.HasPrefix(name, ".") {
		return c.Fetch(ctx, Ref{Name: name, Version: l.Version})
	}
	// Asking git takes about as long as loading the chart.
	var provenance events.Provenance
	asking := parallel.NewGroup(1)
	asking.Go(func() error {
		provenance = provenanceOf(ctx, name)
		return nil
	})
	fetched, err := c.Fetch(ctx, Ref{Path: name, UpdateDependencies: l.UpdateDependencies})
	if err := cmp.Or(err, asking.Wait()); err != nil {
		return fetched, fmt.Errorf("chart %s: %w", name, withoutValues(err))
	}
	fetched.Provenance = provenance
	return fetched, nil
}
