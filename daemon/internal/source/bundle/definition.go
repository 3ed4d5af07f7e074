// Package bundle decides what a UDS bundle gives each of its packages: their
// variables, and the values that override their charts'. It reads no archive.
package bundle

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/decklog/decklog/events"
)

// Definition is a uds-bundle.yaml as `uds create` writes it.
type Definition struct {
	Metadata events.Bundle
	Packages []Package
}

// Package is an entry of a bundle's packages.
type Package struct {
	Name, Namespace string
	// Ref ends in the digest of the package's manifest.
	Ref                string
	OptionalComponents []string
	Timeout            events.Duration

	PublicKey           string
	KeylessVerification Keyless

	Exports []struct{ Name string }
	Imports []Import
	// Overrides goes by component, and then by chart.
	Overrides map[string]map[string]Override
}

// Keyless names the certificate that a package must be signed with.
type Keyless struct {
	CertificateIdentity, CertificateIdentityRegexp     string
	CertificateOIDCIssuer, CertificateOIDCIssuerRegexp string
	TrustedRoot                                        string
	InsecureIgnoreTlog                                 *bool
	UseSignedTimestamps                                bool
}

// Import takes a variable from an earlier package.
type Import struct{ Name, Package string }

// Override is what a bundle changes of one chart.
type Override struct {
	Namespace string
	Values    []struct {
		Path  string
		Value json.RawMessage
	}
	Variables []OverrideVariable
}

// OverrideVariable puts a variable at a path of a chart's values.
type OverrideVariable struct {
	Name, Path string
	// Type is "file" if the variable names a file, whose content is the value.
	Type      string
	Default   json.RawMessage
	Sensitive bool
}

// Parse reads a definition, given as JSON.
func Parse(text []byte) (*Definition, error) {
	d := &Definition{}
	if err := json.Unmarshal(text, d); err != nil {
		return nil, withoutValue(err)
	}
	if d.Metadata.Name == "" || len(d.Packages) == 0 {
		return nil, errors.New("it has no name or no packages")
	}
	for i, p := range d.Packages {
		earlier := d.Packages[:i]
		if p.Name == "" || slices.ContainsFunc(earlier, func(other Package) bool { return other.Name == p.Name && other.Namespace == p.Namespace }) {
			return nil, fmt.Errorf("package number %d has no name, or that of an earlier one", i+1)
		}
		for _, imported := range p.Imports {
			if !slices.ContainsFunc(earlier, func(other Package) bool { return other.Name == imported.Package && other.exports(imported.Name) }) {
				return nil, fmt.Errorf("%s imports %s from %s, and no earlier package of that name exports it", p.Name, imported.Name, imported.Package)
			}
		}
	}
	return d, nil
}

// withoutValue rewords a type error for someone who wrote YAML.
func withoutValue(err error) error {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return fmt.Errorf("%s has the wrong type", strings.ToLower(wrong.Field))
	} else if ok {
		return errors.New("it is not a mapping of keys to values")
	}
	return errors.New(strings.TrimPrefix(err.Error(), "json: "))
}

// Digest returns that of the package's manifest.
func (p Package) Digest() string {
	_, digest, _ := strings.Cut(p.Ref, "@")
	return digest
}

func (p Package) exports(name string) bool {
	return slices.ContainsFunc(p.Exports, func(e struct{ Name string }) bool { return strings.EqualFold(e.Name, name) })
}

// CheckNames returns an error unless each of some names is that of a package.
func (d *Definition) CheckNames(names []string) error {
	var all []string
	for _, p := range d.Packages {
		all = append(all, p.Name)
	}
	for _, name := range names {
		if !slices.ContainsFunc(all, func(own string) bool { return strings.EqualFold(own, name) }) {
			return fmt.Errorf("the bundle has no package %q; it has %s", name, strings.Join(all, ", "))
		}
	}
	return nil
}
