package render

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"sync"

	helmaction "helm.sh/helm/v3/pkg/action"
	"helm.sh/helm/v3/pkg/chartutil"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"github.com/decklog/decklog/daemon/cluster"
)

// capabilities is what the renderer knows of the cluster's version and APIs.
type capabilities struct {
	mu    sync.Mutex
	known *chartutil.Capabilities
	// tag is the ETag of the discovery that known and the clients' mapper have read, or will. It is nil before the first look.
	tag *string
}

// Refresh forgets what is known of the cluster's APIs, unless the server says that they are the same.
func (r *Renderer) Refresh(ctx context.Context) error {
	r.capabilities.mu.Lock()
	defer r.capabilities.mu.Unlock()
	return r.refresh(ctx)
}

func (r *Renderer) refresh(ctx context.Context) error {
	c := &r.capabilities
	was := *cmp.Or(c.tag, new(""))
	tag, err := discoveryTag(ctx, r.clients, was)
	if tag == "" || tag != was {
		r.clients.Mapper.Reset()
		c.known, c.tag = nil, &tag
	}
	if ctx.Err() != nil {
		return err
	}
	return nil // whatever is wrong with discovery, reading it will say
}

// discoveryTag returns the ETag of the server's list of API groups and their resources, or "" if it gives none.
func discoveryTag(ctx context.Context, clients *cluster.Clients, known string) (string, error) {
	client, err := rest.HTTPClientFor(clients.Config)
	if err != nil {
		return "", err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, clients.Discovery.RESTClient().Get().AbsPath("/apis").URL().String(), nil)
	if err != nil {
		return "", err
	}
	request.Header.Set("Accept", discovery.AcceptV2)
	request.Header.Set("If-None-Match", known)
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	return response.Header.Get("ETag"), nil
}

// currentCapabilities returns the cluster's, as they were when first read or last refreshed, with some more APIs.
func (r *Renderer) currentCapabilities(ctx context.Context, extraAPIs []string) (*chartutil.Capabilities, error) {
	c := &r.capabilities
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.tag == nil {
		if err := r.refresh(ctx); err != nil {
			return nil, err
		}
	}
	if c.known == nil {
		version, err := r.clients.Discovery.ServerVersion()
		if err != nil {
			return nil, err
		}
		apis, err := helmaction.GetVersionSet(r.clients.Discovery)
		if err != nil {
			return nil, err
		}
		slices.Sort(apis)
		c.known = &chartutil.Capabilities{
			APIVersions: apis,
			KubeVersion: chartutil.KubeVersion{Version: version.GitVersion, Major: version.Major, Minor: version.Minor},
			HelmVersion: chartutil.DefaultCapabilities.HelmVersion,
		}
	}
	extended := c.known.Copy()
	if len(extraAPIs) > 0 {
		extended.APIVersions = slices.Concat(c.known.APIVersions, extraAPIs)
		slices.Sort(extended.APIVersions)
		extended.APIVersions = slices.Compact(extended.APIVersions)
	}
	return extended, nil
}
