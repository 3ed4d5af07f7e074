package usage

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/decklog/decklog/daemon/internal/source/diag"
	"github.com/decklog/decklog/daemon/internal/source/inputs"
	"github.com/decklog/decklog/daemon/internal/spelling"
	"github.com/decklog/decklog/daemon/scope"
)

// CheckValueKeys checks the keys that the user gives, and that neither the package's own values nor its charts' have.
func (p Package) CheckValueKeys(values inputs.Values, warnings *diag.Warnings) error {
	if len(values.Given) == 0 {
		return nil
	}
	used := findValueUses(p.Definition.Components, p.allText(p.Definition.AllActions()))
	known := scope.CloneValues(scope.Merge(p.Content.Defaults, values.Own))
	for _, path := range used {
		key, _ := scope.With(nil, path, scope.Values{}) // nil for a path that names no key
		scope.FillIn(known, key)
	}
	var files [][]byte
	for _, text := range p.Content.Texts {
		files = append(files, text.Data)
	}
	var errs []error
	for _, given := range values.Given {
		misspelt := spelling.NearMiss
		if given.Shared {
			misspelt = spelling.Slip
		}
		for _, key := range spelling.UnknownKeys(given.Values, known) {
			message := fmt.Sprintf("%s %s: nothing that is being deployed uses this value", given.Origin, key)
			isTaken := slices.ContainsFunc(used, func(path string) bool { return overlap("."+key.String(), path) })
			// Below a mapping or a template's path, any key may count. One that no text of the package names hardly does.
			if hint := key.Hint(misspelt); hint != "" && (!isTaken || !key.IsNamedIn(files)) {
				errs = append(errs, fmt.Errorf("%s; %s", message, hint))
			} else if !isTaken {
				warnings.Add(message)
			}
		}
	}
	return errors.Join(errs...)
}

// overlap reports whether two paths are the same, or one is below the other.
func overlap(a, b string) bool {
	a, b = strings.TrimSuffix(a, ".")+".", strings.TrimSuffix(b, ".")+"."
	return strings.HasPrefix(a, b) || strings.HasPrefix(b, a)
}
