package source

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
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
	used, known := findValueUses(d, r.allText(d, selected, s)), r.knownValues
	for _, path := range used {
		key, _ := scope.With(nil, path, scope.Values{}) // as above
		known = scope.Merge(key, known)
	}
	var errs errorList
	for _, given := range r.givenValues {
		for _, key := range unknownKeys(given.values, known, "") {
			misspelt := spelling.NearMiss
			if given.shared {
				misspelt = spelling.Slip
			}
			message := fmt.Sprintf("%s %s: nothing that is being deployed uses this value", given.origin, key.parent+key.name)
			isTaken := slices.ContainsFunc(used, func(path string) bool { return overlap("."+key.parent+key.name, path) })
			// Below a mapping or a template's path, any key may count. One that no text of the package names hardly does.
			if meant := misspelt(key.name, key.siblings); meant != "" && (!isTaken || !r.namesKey(key.name)) {
				errs = append(errs, fmt.Errorf("%s; did you mean %q?", message, key.parent+meant))
			} else if !isTaken {
				r.warnings = append(r.warnings, message)
			}
		}
	}
	return errors.Join(errs...)
}

// unknownKey is a key of given values, in a map that the package knows without it.
type unknownKey struct {
	// parent is the map's path, with a dot after each key.
	parent, name string
	// siblings are the map's known keys that are not given.
	siblings []string
}

func unknownKeys(given, known scope.Values, parent string) (unknown []unknownKey) {
	for _, name := range slices.Sorted(maps.Keys(given)) {
		value, isKnown := known[name]
		if !isKnown {
			unknown = append(unknown, unknownKey{parent, name, without(slices.Sorted(maps.Keys(known)), given)})
			continue
		}
		innerGiven, _ := given[name].(scope.Values)
		innerKnown, _ := value.(scope.Values)
		unknown = append(unknown, unknownKeys(innerGiven, innerKnown, parent+name+".")...)
	}
	return unknown
}

// namesKey reports whether a template, a schema or a commented default of the package has a key.
func (r *reader) namesKey(key string) bool {
	mention := regexp.MustCompile(fmt.Sprintf(`[."]%[1]s\b|\b%[1]s:`, regexp.QuoteMeta(strings.ToValidUTF8(key, ""))))
	return slices.ContainsFunc(r.read, func(in input) bool { return mention.Match(in.text) })
}

// overlap reports whether two paths are the same, or one is below the other.
func overlap(a, b string) bool {
	a, b = strings.TrimSuffix(a, ".")+".", strings.TrimSuffix(b, ".")+"."
	return strings.HasPrefix(a, b) || strings.HasPrefix(b, a)
}
