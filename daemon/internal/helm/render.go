package helm

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/action"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	kubefake "helm.sh/helm/v3/pkg/kube/fake"
	"helm.sh/helm/v3/pkg/storage"

	"github.com/decklog/decklog/daemon/spec"
)

// Check renders a chart against the cluster, changes nothing, and returns what
// would keep it from being applied. A chart that looks at the cluster may need
// what earlier steps will make: unless it is first, it only has to parse.
func (c *Client) Check(ctx context.Context, source spec.Chart, first bool) error {
	if err := c.check(ctx, source, first); err != nil {
		return errors.New(c.Redactor.Message(err.Error()))
	}
	return nil
}

func (c *Client) check(ctx context.Context, source spec.Chart, first bool) error {
	h, err := c.history(ctx, source.Release)
	if err != nil {
		return err
	}
	loaded, err := c.load(source)
	if err != nil {
		return err
	}
	capabilities, err := c.capable(false)
	if err != nil {
		return err
	}
	install := action.NewInstall(&action.Configuration{
		RESTClientGetter: getter{c.Clients.Config, c.Clients},
		KubeClient:       &kubefake.PrintingKubeClient{Out: io.Discard},
		Releases:         storage.Init(nil),
		Capabilities:     capabilities,
		Log:              quiet,
	})
	install.ReleaseName, install.Namespace = source.Release.Name, source.Release.Namespace
	install.DryRunOption, install.IsUpgrade = "server", h.installed()
	install.PostRenderer = c.newPostRenderer(source.Release.Namespace)
	_, err = install.Run(loaded, source.Values)

	// Helm's engine flattens its errors into text, so only text tells these apart.
	dependent := (!first || len(loaded.CRDObjects()) > 0) && mentions(loaded, "lookup", ".Capabilities.APIVersions")
	if err != nil && dependent && !strings.HasPrefix(err.Error(), "parse error") {
		return nil
	}
	return err
}

// load returns a fresh copy of a chart, since actions change the one they get.
func (c *Client) load(source spec.Chart) (*chart.Chart, error) {
	c.Redactor.AddValues(source.Values)
	c.Redactor.AddNames(source.Name, source.Release.Namespace, source.Release.Name)
	files := make([]*loader.BufferedFile, len(source.Files))
	for i, f := range source.Files {
		files[i] = &loader.BufferedFile{Name: f.Name, Data: f.Data}
	}
	loaded, err := loader.LoadFiles(files)
	if err == nil {
		c.learnDefaults(loaded)
	}
	return loaded, err
}

func (c *Client) learnDefaults(loaded *chart.Chart) {
	c.Redactor.AddDefaults(loaded.Values)
	for _, sub := range loaded.Dependencies() {
		c.learnDefaults(sub)
	}
}

// mentions reports whether a template of the chart or its subcharts has one of the words.
func mentions(c *chart.Chart, words ...string) bool {
	for _, template := range c.Templates {
		if slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(template.Data, []byte(word)) }) {
			return true
		}
	}
	return slices.ContainsFunc(c.Dependencies(), func(sub *chart.Chart) bool { return mentions(sub, words...) })
}
