package fetch

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/provenance"

	"github.com/decklog/decklog/daemon/internal/tempdir"
	"github.com/decklog/decklog/events"
)

const maxProvenance = 1 << 20

var errNotPacked = errors.New("--verify needs a packed chart with its .prov file, as helm package --sign makes them")

// packedChart is the content of a chart's .tgz file.
type packedChart struct {
	// name is the file's, by which the provenance file knows it.
	name string
	data []byte
	// provenance is the signed .prov file. It is fetched only to be verified.
	provenance []byte
}

// unpack loads a chart that was downloaded, and keeps it in the content cache.
func (c Client) unpack(p packedChart) (*Fetched, error) {
	if c.Keyring != "" {
		if err := p.verify(c.Keyring); err != nil {
			return nil, err
		}
	}
	loaded, err := loadPacked(p.data)
	if err != nil {
		return nil, err
	}
	return &Fetched{loaded, events.Provenance{Digest: "sha256:" + hexDigest(p.data)}}, contentCache(c.ContentCache).put(p)
}

// fromSignedFile loads a .tgz file that the .prov file beside it vouches for.
func fromSignedFile(path, keyring string) (*chart.Chart, error) {
	if _, err := os.Stat(path); err != nil {
		return nil, err
	}
	data, isFile := readRegular(path)
	if !isFile {
		return nil, errNotPacked
	}
	signed, err := os.ReadFile(path + ".prov")
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errNotPacked, err)
	}
	if err := (packedChart{filepath.Base(path), data, signed}).verify(keyring); err != nil {
		return nil, err
	}
	return loadPacked(data)
}

// verify checks that a key in the keyring has signed the chart's name and digest.
func (p packedChart) verify(keyring string) error {
	keys, err := provenance.NewFromKeyring(keyring, "")
	if err != nil {
		return fmt.Errorf("keyring %s: %w; give --keyring a file that gpg --export wrote", keyring, err)
	}
	// Helm's verifier reads files only.
	dir, err := tempdir.New("")
	if err != nil {
		return err
	}
	defer dir.Remove()
	path := filepath.Join(dir.Path, filepath.Base(p.name))
	if err := errors.Join(os.WriteFile(path, p.data, 0o600), os.WriteFile(path+".prov", p.provenance, 0o600)); err != nil {
		return err
	}
	if _, err := keys.Verify(path, path+".prov"); err != nil {
		return fmt.Errorf("it does not verify with the keys in %s: %w", keyring, err)
	}
	return nil
}

func loadPacked(packed []byte) (*chart.Chart, error) {
	budget := newBudget()
	files, err := loader.LoadArchiveFilesWithBudget(bytes.NewReader(packed), budget)
	if err != nil {
		return nil, fmt.Errorf("not a packed chart that loads: %w", err)
	}
	if err := checkUnpacked(files, *budget); err != nil {
		return nil, err
	}
	c, err := loader.LoadFilesWithBudget(files, budget)
	if err != nil {
		return nil, fmt.Errorf("not a packed chart that loads: %w", withoutValues(err))
	}
	return c, nil
}

// loadPath is [loader.Load], after a check of the chart's aliases.
func loadPath(path string) (*chart.Chart, error) {
	packed, isFile := readRegular(path)
	if !isFile {
		if err := newAliasCheck().folder(path, 0); err != nil {
			return nil, err
		}
		return loader.Load(path)
	}
	budget := newBudget()
	files, err := loader.LoadArchiveFilesWithBudget(bytes.NewReader(packed), budget)
	if err != nil {
		return loader.Load(path) // it fails in the same way, and says more
	}
	if err := checkUnpacked(files, *budget); err != nil {
		return nil, err
	}
	return loader.LoadFilesWithBudget(files, budget)
}

// checkUnpacked checks the aliases in a packed chart's files, and unpacks its subcharts within a copy of what is left of a budget.
func checkUnpacked(files []*loader.BufferedFile, left loader.BudgetedReader) error {
	return (&aliasCheck{budget: &left}).files("", files, 0)
}
