package archive

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/decklog/decklog/daemon/internal/source/yamldoc"
)

// definition holds the keys of a zarf.yaml that are needed to verify an archive.
type definition struct {
	Kind     string
	Metadata struct {
		nameAndVersion    `yaml:",inline"`
		AggregateChecksum string `yaml:"aggregateChecksum"`
	}
	Build struct {
		Signed          bool
		ProvenanceFiles []string `yaml:"provenanceFiles"`
	}
	Components []struct {
		Name      string
		Charts    []nameAndVersion
		Manifests []nameAndVersion
	}
}

type nameAndVersion struct{ Name, Version string }

// parseDefinition reads the v1alpha1 document of a zarf.yaml, which may hold
// one document for each API version.
func parseDefinition(text []byte) (definition, error) {
	var d definition
	if err := yamldoc.CheckAliases("", text); err != nil {
		return d, err
	}
	document, err := findV1alpha1(text)
	if err != nil {
		return d, err
	}
	if err := document.Decode(&d); err != nil {
		return d, withoutValues(err)
	}
	if d.Metadata.AggregateChecksum == "" {
		return d, errors.New("it has no metadata.aggregateChecksum; build the package with zarf package create")
	}
	return d, d.checkNames()
}

func findV1alpha1(text []byte) (found *yaml.Node, err error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		var head *struct {
			APIVersion string `yaml:"apiVersion"`
		}
		if err := document.Decode(&head); err != nil {
			return nil, withoutValues(err)
		}
		if head == nil || head.APIVersion != "" && head.APIVersion != "zarf.dev/v1alpha1" {
			continue
		}
		if found != nil {
			return nil, fmt.Errorf("line %d: a second zarf.dev/v1alpha1 document", document.Line)
		}
		found = &document
	}
	if found == nil {
		return nil, errors.New("it has no zarf.dev/v1alpha1 document, which is the version that decklog reads")
	}
	return found, nil
}

// withoutValues keeps only the line of a type error, whose text quotes the file.
func withoutValues(err error) error {
	if typeErr, ok := errors.AsType[*yaml.TypeError](err); ok {
		line, _, _ := strings.Cut(typeErr.Errors[0], ":")
		return fmt.Errorf("%s: a value has the wrong type, or a key is repeated", line)
	}
	return err
}

// checkNames refuses the names and versions that are not safe as part of a path.
func (d definition) checkNames() error {
	all := []nameAndVersion{d.Metadata.nameAndVersion}
	for _, c := range d.Components {
		all = append(all, nameAndVersion{Name: c.Name})
		all = append(all, c.Charts...)
		all = append(all, c.Manifests...)
	}
	for _, n := range all {
		for _, part := range []string{n.Name, n.Version} {
			if part == ".." || strings.ContainsAny(part, `/\`) {
				return fmt.Errorf(`the name or version %.200q becomes a path, so it may not have a slash or be ".."`, part)
			}
		}
	}
	return nil
}
