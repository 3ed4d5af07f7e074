package usage

import (
	"errors"
	"fmt"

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
	taken := scope.PathsOf(used)
	var errs []error
	for _, given := range values.Given {
		misspelt := spelling.Choices.NearMiss
		if given.Shared {
			misspelt = spelling.Choices.Slip
		}
		for _, key := range spelling.UnknownKeys(given.Values, known) {
			message := given.Origin + " " + key.String() + ": nothing that is being deployed uses this value"
			isTaken := taken.Overlaps("." + key.String())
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
