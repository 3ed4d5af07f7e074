package operation

import (
	"context"
	"errors"
	"fmt"

	"github.com/decklog/decklog/daemon/internal/parallel"
	"github.com/decklog/decklog/events"
)

// parallelRebuilds is how many packages are rebuilt or checked at once.
const parallelRebuilds = 4

// RebuildAll is [Runner.Rebuild] for several packages. One that fails has no finding, and does not stop the others.
func (r *Runner) RebuildAll(ctx context.Context, site *Site, keys []events.Key) ([]Finding, error) {
	rebuild := func(key events.Key) (Finding, error) { return r.Rebuild(ctx, site, key) }
	return eachPackage(keys, rebuild, func(Finding) error { return nil })
}

// CheckAll is [Runner.Check] for several packages. Its error names each package that differs or could not be compared.
func (r *Runner) CheckAll(ctx context.Context, site *Site, keys []events.Key) ([]Finding, error) {
	check := func(key events.Key) (Finding, error) { return r.Check(ctx, site, key) }
	return eachPackage(keys, check, checkError)
}

// eachPackage returns the findings in the order of the keys, and joins the errors of work and of judge.
func eachPackage(keys []events.Key, work func(events.Key) (Finding, error), judge func(Finding) error) ([]Finding, error) {
	found := make([]*Finding, len(keys))
	errs := make([]error, len(keys))
	panicked := parallel.Each(parallelRebuilds, keys, func(i int, key events.Key) error {
		if finding, err := work(key); err != nil {
			errs[i] = fmt.Errorf("%s: %w", typedName(key), err)
		} else {
			found[i] = &finding
			errs[i] = judge(finding)
		}
		return nil
	})
	var findings []Finding
	for _, finding := range found {
		if finding != nil {
			findings = append(findings, *finding)
		}
	}
	return findings, errors.Join(append(errs, panicked)...)
}

// checkError returns an error unless a package's secret is known to match the ledger.
func checkError(found Finding) error {
	if found.State == InSync {
		return nil
	}
	if found.State == Busy {
		return fmt.Errorf("%s was not compared, as an operation on it is under way", typedName(found.Key))
	}
	return fmt.Errorf("%s differs; `decklog rebuild %[1]s` repairs that", typedName(found.Key))
}
