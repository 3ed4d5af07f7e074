package archive

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"syscall"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

const damagedAdvice = "the package is damaged or was edited, so fetch or build it again"

// ErrLayout is returned by [Open] for a file that is for [OpenLayout].
var ErrLayout = errors.New("it holds an OCI layout")

var (
	signatureFiles = []string{bundleFile, legacyFile}
	// ofAComponent matches the files that only the deploy of some component needs, and misses if they are not there.
	ofAComponent = regexp.MustCompile(`^(components/[^/]+\.tar$|images/)`)
)

// damaged blames the package for an error in reading it, unless the fault is the machine's: a disk that is full, or cannot be read.
func damaged(err error) error {
	if errors.As(err, new(syscall.Errno)) {
		return withoutPath(err)
	}
	return fmt.Errorf("%w; %s", err, damagedAdvice)
}

// verify checks the files against checksums.txt, and that against zarf.yaml.
func (c contents) verify() (*Package, error) {
	isLayout := c.has(ocispec.ImageLayoutFile) || c.has(hclLayout+ocispec.ImageLayoutFile)
	if isLayout && !c.has(definitionFile) {
		return nil, ErrLayout
	}
	for _, name := range []string{definitionFile, checksumsFile} {
		if !c.has(name) {
			return nil, fmt.Errorf("entry %q: it is missing; this is not a whole package as zarf package create makes it", name)
		}
	}
	d, err := parseDefinition(c.texts[definitionFile])
	if err != nil {
		return nil, entryError(definitionFile, err)
	}
	if !c.matches(checksumsFile, d.Metadata.AggregateChecksum) {
		return nil, fmt.Errorf("entry %q: it does not match the aggregateChecksum in %s; %s", checksumsFile, definitionFile, damagedAdvice)
	}
	listed, err := c.verifyListed()
	if err != nil {
		return nil, err
	}

	p := &Package{Definition: c.texts[definitionFile], Bundle: c.texts[bundleFile], Legacy: c.texts[legacyFile]}
	p.Init = d.Kind == "ZarfInitConfig"
	p.Signed = d.Build.Signed || slices.ContainsFunc(signatureFiles, c.has)
	exempt := append([]string{definitionFile, checksumsFile}, signatureFiles...)
	if p.Signed {
		exempt = append(exempt, d.Build.ProvenanceFiles...)
	}
	for _, name := range exempt {
		listed[name] = true
	}
	for _, name := range slices.Sorted(maps.Keys(c.files)) {
		if !listed[name] {
			return nil, fmt.Errorf("entry %q: it is not listed in %s; %s", name, checksumsFile, damagedAdvice)
		}
	}
	return p, nil
}

// verifyListed returns the files that checksums.txt lists, if all are there and match. It notes those that may be omitted, and are.
func (c contents) verifyListed() (map[string]bool, error) {
	listed := map[string]bool{}
	number := 0
	for line := range strings.Lines(string(c.texts[checksumsFile])) {
		number++
		if strings.TrimSpace(line) == "" {
			continue
		}
		sum, name, _ := strings.Cut(strings.TrimRight(line, "\r\n"), " ")
		switch {
		case len(sum) != 2*sha256.Size || name == "":
			return nil, fmt.Errorf("entry %q: line %d is not a SHA-256, a space and a path", checksumsFile, number)
		case !c.has(name) && c.partial && ofAComponent.MatchString(name):
			c.omitted[name] = true
		case !c.has(name):
			return nil, fmt.Errorf("entry %.200q: it is listed in %s but missing; %s", name, checksumsFile, damagedAdvice)
		case !c.matches(name, sum):
			return nil, fmt.Errorf("entry %q: it does not match its checksum on line %d of %s; %s", name, number, checksumsFile, damagedAdvice)
		}
		listed[name] = true
	}
	return listed, nil
}

func (c contents) has(name string) bool { return c.files[name].Digest != "" }

func (c contents) matches(name, sum string) bool {
	return c.files[name].Digest.String() == "sha256:"+sum
}
