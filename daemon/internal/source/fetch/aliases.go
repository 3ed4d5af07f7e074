package fetch

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"

	"github.com/decklog/decklog/daemon/internal/source/yamldoc"
)

// Helm's loader parses the files that match parsedFile, and unpacks those that match packedSubchart.
var (
	parsedFile     = regexp.MustCompile(`(^|charts/[^/]+/)((Chart|requirements)\.(yaml|lock)|values\.yaml)$`)
	packedSubchart = regexp.MustCompile(`^(charts/[^/_.][^/]*/)*charts/[^/_.][^/]*\.tgz$`)
)

// aliasCheck looks for excessive YAML aliases in a chart and its subcharts before Helm's
// loader expands them. It unpacks them within that loader's limits on size, entries and depth.
type aliasCheck struct {
	aliases yamldoc.AliasCounter
	budget  *loader.BudgetedReader
}

func newAliasCheck() *aliasCheck {
	return &aliasCheck{budget: newBudget()}
}

func newBudget() *loader.BudgetedReader {
	return loader.NewBudgetedReader(loader.MaxDecompressedChartSize, loader.MaxChartTarEntryCount)
}

var errTooDeep = fmt.Errorf("its subcharts are nested more than %d levels deep", loader.MaxChartDependencyDepth)

func (c *aliasCheck) folder(dir string, depth int) error {
	if depth > loader.MaxChartDependencyDepth {
		return errTooDeep
	}
	own, _ := fs.Glob(os.DirFS(dir), "*") // only a bad pattern is an error
	subcharts, _ := fs.Glob(os.DirFS(dir), "charts/*")
	for _, name := range own {
		if file := filepath.Join(dir, name); parsedFile.MatchString(name) {
			text, _ := readRegular(file)
			if err := c.aliases.Add(file, text); err != nil {
				return err
			}
		}
	}
	for _, name := range subcharts {
		subchart := filepath.Join(dir, name)
		var err error
		if packed, isFile := readRegular(subchart); !isFile {
			err = c.folder(subchart, depth+1)
		} else if packedSubchart.MatchString(name) {
			err = c.archive(subchart, packed, depth+1)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// archive checks a packed subchart. Its name is for the error.
func (c *aliasCheck) archive(name string, packed []byte, depth int) error {
	if depth > loader.MaxChartDependencyDepth {
		return errTooDeep
	}
	files, err := loader.LoadArchiveFilesWithBudget(bytes.NewReader(packed), c.budget)
	if err != nil {
		return fmt.Errorf("subchart %s: %w", name, err)
	}
	return c.files(name, files, depth)
}

// files checks what a packed chart holds. Its name is empty at the top.
func (c *aliasCheck) files(name string, files []*loader.BufferedFile, depth int) (err error) {
	for _, f := range files {
		switch {
		case parsedFile.MatchString(f.Name):
			err = c.aliases.Add(path.Join(name, f.Name), f.Data)
		case packedSubchart.MatchString(f.Name):
			err = c.archive(path.Join(name, f.Name), f.Data, depth+1)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// readRegular returns the content of a regular file of a size that Helm may load.
func readRegular(name string) (content []byte, ok bool) {
	info, err := os.Stat(name)
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxChart {
		return nil, false
	}
	content, err = os.ReadFile(name)
	return content, err == nil
}

// checkCRDAliases checks the CRD files, which Helm parses only when it installs a chart.
func checkCRDAliases(c *chart.Chart) error {
	var aliases yamldoc.AliasCounter
	for _, crd := range c.CRDObjects() {
		if err := aliases.Add(crd.Filename, crd.File.Data); err != nil {
			return err
		}
	}
	return nil
}
