package source

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/decklog/decklog/daemon/internal/spelling"
	"github.com/decklog/decklog/daemon/scope"
)

// givenValues are the package values that the user gives in one place.
type givenValues struct {
	// origin is how messages call that place.
	origin string
	values scope.Values
	// shared is set if they may be meant for another package.
	shared bool
}

// noteDefaults remembers a chart's default values, at the paths of the package values that are mapped to them.
func (r *reader) noteDefaults(c chart, defaults scope.Values) {
	for _, m := range c.Values {
		if value, found := scope.At(defaults, m.TargetPath); found {
			mapped, _ := scope.With(nil, m.SourcePath, value) // nil for a path that the mapping itself will refuse
			r.knownValues = scope.Merge(mapped, r.knownValues)
		}
	}
}

// checkValueKeys checks the keys that the user gives, and that neither the package's own values nor its charts' have.
func (r *reader) checkValueKeys(d *definition, selected []component, s *scope.Scope) error {
	if len(r.givenValues) == 0 {
		return nil
	}
	used, known := findValueUses(d.Components, r.allText(d.allActions(), selected, s)), r.knownValues
	for _, path := range used {
		key, _ := scope.With(nil, path, scope.Values{}) // as above
		known = scope.Merge(key, known)
	}
	var errs errorList
	for _, given := range r.givenValues {
		misspelt := spelling.NearMiss
		if given.shared {
			misspelt = spelling.Slip
		}
		for _, key := range spelling.UnknownKeys(given.values, known) {
			message := fmt.Sprintf("%s %s: nothing that is being deployed uses this value", given.origin, key)
			isTaken := slices.ContainsFunc(used, func(path string) bool { return overlap("."+key.String(), path) })
			// Below a mapping or a template's path, any key may count. One that no text of the package names hardly does.
			if hint := key.Hint(misspelt); hint != "" && (!isTaken || !key.IsNamedIn(r.texts())) {
				errs = append(errs, fmt.Errorf("%s; %s", message, hint))
			} else if !isTaken {
				r.warnings = append(r.warnings, message)
			}
		}
	}
	return errors.Join(errs...)
}

// texts returns those of the files that have been read.
func (r *reader) texts() (texts [][]byte) {
	for _, in := range r.read {
		texts = append(texts, in.text)
	}
	return texts
}

// overlap reports whether two paths are the same, or one is below the other.
func overlap(a, b string) bool {
	a, b = strings.TrimSuffix(a, ".")+".", strings.TrimSuffix(b, ".")+"."
	return strings.HasPrefix(a, b) || strings.HasPrefix(b, a)
}
