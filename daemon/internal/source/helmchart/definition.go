package helmchart

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector/secret"
)

// These types are the part of a zarf.yaml that Zarf needs to list and remove a release.
type (
	zarfPackage struct {
		Kind       string          `json:"kind"`
		Metadata   zarfMetadata    `json:"metadata"`
		Build      zarfBuild       `json:"build"`
		Components []zarfComponent `json:"components"`
	}
	zarfMetadata struct {
		Name    string `json:"name"`
		Version string `json:"version"`
	}
	zarfBuild struct {
		Architecture string `json:"architecture"`
	}
	zarfComponent struct {
		Name     string      `json:"name"`
		Required bool        `json:"required"`
		Charts   []zarfChart `json:"charts"`
	}
	zarfChart struct {
		Name        string `json:"name"`
		Version     string `json:"version"`
		Namespace   string `json:"namespace"`
		ReleaseName string `json:"releaseName"`
		NoWait      bool   `json:"noWait,omitempty"`
	}
)

// recordedDefinition returns the definition to record for a chart that is installed without a package.
func recordedDefinition(c spec.Chart, tool string) (events.Definition, error) {
	listed := zarfChart{Name: c.Name, Version: c.Version, Namespace: c.Release.Namespace, ReleaseName: c.Release.Name, NoWait: c.NoWait}
	text, err := json.Marshal(zarfPackage{
		Kind:       "ZarfPackageConfig",
		Metadata:   zarfMetadata{Name: c.Release.Name, Version: c.Version},
		Build:      zarfBuild{Architecture: runtime.GOARCH},
		Components: []zarfComponent{{Name: c.Release.Name, Required: true, Charts: []zarfChart{listed}}},
	})
	if err != nil {
		return events.Definition{}, err
	}
	definition, err := secret.OwnDefinition(text, tool)
	if err != nil {
		return events.Definition{}, err
	}
	definition.Digest, err = digest(c)
	return definition, err
}

// digest covers a chart's values and its files, in whatever order they were read.
func digest(c spec.Chart) (string, error) {
	hash := sha256.New()
	if err := json.NewEncoder(hash).Encode(c.Values); err != nil {
		return "", err
	}
	byName := func(a, b spec.File) int { return strings.Compare(a.Name, b.Name) }
	for _, f := range slices.SortedFunc(slices.Values(c.Files), byName) {
		fmt.Fprintf(hash, "%x %q\n", sha256.Sum256(f.Data), f.Name)
	}
	return fmt.Sprintf("sha256:%x", hash.Sum(nil)), nil
}
