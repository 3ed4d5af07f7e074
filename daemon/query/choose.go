package query

import (
	"fmt"
	"slices"

	"github.com/decklog/decklog/daemon/internal/badinput"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// NameError is returned when a name means no package, or more than one. It matches operation.ErrInput.
type NameError struct {
	Name string
	// Candidates is the packages that have the name: none, or several.
	Candidates []events.Key
}

func (e *NameError) Error() string {
	if len(e.Candidates) == 0 {
		return fmt.Sprintf("no package %q is known", e.Name)
	}
	return fmt.Sprintf("%d packages are named %s", len(e.Candidates), e.Name)
}

// Is reports whether target is operation.ErrInput.
func (*NameError) Is(target error) bool { return target == badinput.Err }

// Choose returns the only key that has a name. It never guesses: if there is
// none or more than one, it returns a [*NameError].
func Choose(name string, keys []events.Key) (events.Key, error) {
	named := slices.DeleteFunc(slices.Clone(keys), func(key events.Key) bool { return key.Package != name })
	if len(named) != 1 {
		return events.Key{}, &NameError{name, named}
	}
	return named[0], nil
}

// ChoosePackage is like [Choose], but considers removed packages only if no other has the name.
func ChoosePackage(name string, packages []*projector.Package) (*projector.Package, error) {
	var candidates, removed []events.Key
	for _, p := range packages {
		switch {
		case p.Key.Package != name:
		case p.Live() || p.Unfinished():
			candidates = append(candidates, p.Key)
		default:
			removed = append(removed, p.Key)
		}
	}
	if len(candidates) == 0 {
		candidates = removed
	}
	key, err := Choose(name, candidates)
	if err != nil {
		return nil, err
	}
	return packages[slices.IndexFunc(packages, func(p *projector.Package) bool { return p.Key == key })], nil
}
