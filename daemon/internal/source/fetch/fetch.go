// Package fetch gets charts and files from wherever Helm and Zarf users keep
// them, with the credentials that Helm has. It changes none of the user's
// files but a content cache that it is given, and its errors never show credentials.
package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/registry"

	"github.com/decklog/decklog/daemon/internal/stall"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/events/urlcred"
)

// Ref says where a chart is: at Path, at URL or, with neither, in a configured
// Helm repository, as Name gives it in the form repo/chart.
type Ref struct {
	// Path is a chart's folder or .tgz file.
	Path string
	// URL is a git repository (ending in .git or .git@ref), an oci:// reference,
	// a .tgz file or a chart repository.
	URL string
	// Name is the chart's name in a chart repository.
	Name string
	// Version is a version or a range, or the tag of a git URL that has no @ref.
	// Without it, the latest is taken.
	Version string
	// GitPath is the chart's folder in a git repository.
	GitPath string
	// UpdateDependencies makes a folder at Path that lacks a dependency, or has one that is out of date, get
	// the newest of all that Chart.yaml allows, whatever its lock file says. A file:// dependency is always read anew.
	UpdateDependencies bool
	// RebuildDependencies makes a folder at Path go without the archives that helm dependency build
	// would delete or pack again: those that Chart.yaml does not list, and those of file:// dependencies.
	RebuildDependencies bool
}

// Fetched is a chart and, if it was downloaded, what identifies it at its source.
type Fetched struct {
	*chart.Chart
	Provenance events.Provenance
}

// Fetch loads a chart, and gives a folder the dependencies that it asks for. Its Raw holds
// every file, so that loader.LoadFiles rebuilds it. If the loader refuses a Path,
// the results are those of loader.Load.
func (c Client) Fetch(ctx context.Context, ref Ref) (Fetched, error) {
	if err := c.validate(); err != nil {
		return Fetched{}, err
	}
	fetched, err := c.load(ctx, ref)
	if err == nil {
		fetched.Chart, err = mergeDefaults(fetched.Chart)
	}
	return fetched, err
}

func (c Client) load(ctx context.Context, ref Ref) (fetched Fetched, err error) {
	switch {
	case ref.Path != "" && c.Keyring != "":
		fetched.Chart, err = stall.Await(ctx, func() (*chart.Chart, error) { return fromSignedFile(ref.Path, c.Keyring) })
		return fetched, err
	case ref.Path != "":
		builder := dependencyBuilder{client: c, update: ref.UpdateDependencies, rebuild: ref.RebuildDependencies}
		fetched.Chart, err = builder.load(ctx, ref.Path)
		return fetched, err
	}
	downloaded, err := c.download(ctx, ref)
	if err != nil {
		return fetched, err
	}
	return *downloaded, nil
}

func (c Client) download(ctx context.Context, ref Ref) (*Fetched, error) {
	fetched, err := c.remote(ctx, ref)
	if err != nil {
		return nil, fmt.Errorf("chart %s: %w", urlcred.Redact(cmp.Or(ref.URL, ref.Name)), err)
	}
	return fetched, nil
}

func (c Client) remote(ctx context.Context, ref Ref) (*Fetched, error) {
	repository, revision, isGit := splitGit(ref.URL)
	address, _, _ := strings.Cut(ref.URL, "?")
	switch {
	case isGit && c.Keyring != "":
		return nil, errNotPacked
	case isGit:
		return c.fromGit(ctx, repository, gitRevision(revision, ref.Version), ref.GitPath)
	case ref.URL == "":
		alias, name, ok := strings.Cut(ref.Name, "/")
		if !ok {
			return nil, errors.New("not a path, a URL or of the form repo/chart")
		}
		return c.fromAlias(ctx, alias, name, ref.Version)
	case registry.IsOCI(ref.URL):
		return c.fromRegistry(ctx, ref.URL, ref.Version)
	case ref.Name == "" || strings.HasSuffix(address, ".tgz"):
		return c.fromURL(ctx, ref.URL)
	default:
		return c.fromRepository(ctx, ref.URL, ref.Name, ref.Version)
	}
}
