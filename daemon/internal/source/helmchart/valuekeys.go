package helmchart

import (
	"cmp"
	"errors"
	"fmt"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/decklog/decklog/daemon/internal/spelling"
	"github.com/decklog/decklog/daemon/scope"
)

// checkValueKeys refuses each given key that looks like a misspelling of one in a chart's defaults, and that no file of the chart names.
func checkValueKeys(c *chart.Chart, given scope.Values) error {
	if len(given) == 0 {
		return nil
	}
	var errs []error
	for _, key := range spelling.UnknownKeys(given, defaultsOf(c)) {
		// A template may take a nested map whole, and then other keys are meant more often.
		misspelt := spelling.Choices.Slip
		if key.Parent == "" {
			misspelt = spelling.Choices.NearMiss
		}
		if hint := key.Hint(misspelt); hint != "" && !key.IsNamedIn(textsOf(c)) {
			errs = append(errs, fmt.Errorf("chart %s has no value %s; %s", c.Name(), key, hint))
		}
	}
	if len(errs) > 0 {
		errs = append(errs, errors.New("pass --skip-schema-validation if the keys are meant as they are"))
	}
	return errors.Join(errs...)
}

// defaultsOf returns a chart's default values, with those of its subcharts under their names or aliases.
func defaultsOf(c *chart.Chart) scope.Values {
	defaults := scope.Values{"global": scope.Values{}, "tags": scope.Values{}}
	for _, sub := range c.Dependencies() {
		defaults[sub.Name()] = defaultsOf(sub)
		for _, listed := range c.Metadata.Dependencies {
			if listed.Name == sub.Name() {
				defaults[cmp.Or(listed.Alias, listed.Name)] = defaults[sub.Name()]
			}
		}
	}
	return scope.Merge(defaults, c.Values)
}

func textsOf(c *chart.Chart) (texts [][]byte) {
	for _, f := range c.Raw {
		texts = append(texts, f.Data)
	}
	for _, sub := range c.Dependencies() {
		texts = append(texts, textsOf(sub)...)
	}
	return texts
}
