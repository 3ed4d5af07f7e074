package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/cli"
	"helm.sh/helm/v3/pkg/registry"
	"helm.sh/helm/v3/pkg/repo"
	"sigs.k8s.io/yaml"

	"github.com/decklog/decklog/daemon/internal/source/yamldoc"
	"github.com/decklog/decklog/daemon/internal/stall"
	"github.com/decklog/decklog/events/urlcred"
)

const maxChart = 100 << 20

// fromAlias gets a chart from the repository that Helm knows by a name. As in
// Helm, its own settings win over the client's.
func (c Client) fromAlias(ctx context.Context, alias, name, version string) (*Fetched, error) {
	configured, err := c.repositories()
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(configured, func(e *repo.Entry) bool { return e.Name == alias })
	if i < 0 {
		return nil, fmt.Errorf("no Helm repository is named %q; add it with helm repo add", urlcred.Redact(alias))
	}
	return c.fromIndex(ctx, withDefaults(*configured[i], *c.entry("")), name, version)
}

// fromRepository gets a chart from the repository at a URL, configured or not.
func (c Client) fromRepository(ctx context.Context, address, name, version string) (*Fetched, error) {
	from, err := c.settingsFor(address)
	if err != nil {
		return nil, err
	}
	return c.fromIndex(ctx, from, name, version)
}

// fromURL gets a packed chart by its own URL.
func (c Client) fromURL(ctx context.Context, address string) (*Fetched, error) {
	from, err := c.settingsFor(address)
	if err != nil {
		return nil, err
	}
	return c.downloadChart(ctx, address, "", from)
}

// repositories lists what helm repo add has configured.
func (c Client) repositories() ([]*repo.Entry, error) {
	config := cmp.Or(c.RepositoryConfig, cli.New().RepositoryConfig)
	file, err := repo.LoadFile(config)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		// The cause may quote a password.
		return nil, fmt.Errorf("cannot read %s; check it with helm repo list", config)
	}
	return slices.DeleteFunc(file.Repositories, func(e *repo.Entry) bool { return e == nil }), nil
}

// settingsFor returns a repository at address, with the client's settings, and then
// those of the closest configured one at or above it.
func (c Client) settingsFor(address string) (*repo.Entry, error) {
	configured, err := c.repositories()
	if err != nil {
		return nil, err
	}
	var closest repo.Entry
	for _, e := range configured {
		if strings.HasPrefix(address+"/", strings.TrimSuffix(e.URL, "/")+"/") && len(e.URL) > len(closest.URL) {
			closest = *e
		}
	}
	return withDefaults(*c.entry(address), closest), nil
}

func (c Client) fromIndex(ctx context.Context, from *repo.Entry, name, version string) (*Fetched, error) {
	index, err := c.readIndex(ctx, from)
	if err != nil {
		return nil, fmt.Errorf("index.yaml: %w", err)
	}
	versions := slices.DeleteFunc(index.Entries[name], func(v *repo.ChartVersion) bool {
		return v == nil || v.Metadata == nil || len(v.URLs) == 0
	})
	if len(versions) == 0 {
		return nil, fmt.Errorf("the repository has no chart named %q", name)
	}
	index.Entries = map[string]repo.ChartVersions{name: versions}
	index.SortEntries()
	found, err := index.Get(name, version)
	if err != nil {
		return nil, fmt.Errorf("no version of %q matches %q; the newest is %s", name, version, versions[0].Version)
	}
	address, err := repo.ResolveReferenceURL(from.URL, found.URLs[0])
	if err != nil {
		return nil, fmt.Errorf("index.yaml has no valid URL for %s %s", name, found.Version)
	}
	loaded, err := c.downloadChart(ctx, address, found.Digest, from)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", urlcred.Redact(address), err)
	}
	return loaded, nil
}

// readIndex downloads a repository's index, unless the client has a cache that holds it.
func (c Client) readIndex(ctx context.Context, from *repo.Entry) (*repo.IndexFile, error) {
	address, err := repo.ResolveReferenceURL(from.URL, "index.yaml")
	if err != nil {
		return nil, errBadURL
	}
	text, err := c.cachedIndex(from)
	if err == nil && text == nil {
		text, err = download(ctx, address, from, int64(repo.MaxIndexGetSize))
	}
	if err != nil {
		return nil, err
	}
	return stall.Await(ctx, func() (*repo.IndexFile, error) {
		if err := yamldoc.CheckAliases("", text); err != nil {
			return nil, err
		}
		var index repo.IndexFile
		err := yaml.Unmarshal(text, &index)
		if err != nil || index.APIVersion == "" {
			return nil, errors.New("not the index of a chart repository")
		}
		count := 0
		for _, versions := range index.Entries {
			count += len(versions)
		}
		if count > repo.MaxIndexEntries {
			return nil, fmt.Errorf("it lists %d versions of charts, and the limit is %d", count, repo.MaxIndexEntries)
		}
		return &index, nil
	})
}

// downloadChart gets a packed chart, from the content cache if its digest is known.
func (c Client) downloadChart(ctx context.Context, address, digest string, from *repo.Entry) (*Fetched, error) {
	u, _, err := splitCredentials(address)
	if err != nil {
		return nil, err
	}
	// An index may point into a registry.
	if u.Scheme == registry.OCIScheme {
		if credentialsFor(&url.URL{Scheme: "https", Host: u.Host}, from) == nil {
			c.Username, c.Password = "", ""
		}
		return c.fromRegistry(ctx, address, "")
	}

	packed, cached := contentCache(c.ContentCache).get(digest)
	packed.name = path.Base(u.Path)
	if !cached {
		packed.data, err = download(ctx, address, from, maxChart)
		if err != nil {
			return nil, err
		}
	}
	if c.Keyring != "" && packed.provenance == nil {
		file, query, hasQuery := strings.Cut(address, "?")
		file += ".prov"
		if hasQuery {
			file += "?" + query
		}
		packed.provenance, err = download(ctx, file, from, maxProvenance)
		if err != nil {
			return nil, fmt.Errorf("--verify needs %s.prov: %w", packed.name, err)
		}
	}
	return c.unpack(packed)
}
