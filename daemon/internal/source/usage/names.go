package usage

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/decklog/decklog/daemon/internal/source/diag"
	"github.com/decklog/decklog/daemon/internal/source/inputs"
	"github.com/decklog/decklog/daemon/internal/source/zarfyaml"
	"github.com/decklog/decklog/daemon/internal/spelling"
)

// CheckTokenNames checks the given build-time tokens that are none of those which a source has.
// It refuses a name that looks misspelt, and warns of any other.
func CheckTokenNames(given inputs.Assignments, tokenNames []string, warnings *diag.Warnings) error {
	tokens := sets.New(tokenNames...)
	forOwn, forShared := spelling.AmongMissing(tokenNames, given.Own), spelling.AmongMissing(tokenNames, given.All)
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(given.All)) {
		if tokens.Has(name) {
			continue
		}
		_, own := given.Own[name]
		u := unused{origin: "--create-set", name: name, cause: "the package has no such token", known: forOwn}
		if !own {
			u.origin, u.known, u.mayBeAnothers = inputs.SharedSource+" token", forShared, true
		}
		errs = append(errs, u.judge(warnings))
	}
	return errors.Join(errs...)
}

// CheckVariableNames is [CheckTokenNames] for the given variables that the package neither declares nor refers to.
func (p Package) CheckVariableNames(given inputs.Assignments, tokenNames []string, warnings *diag.Warnings) error {
	undeclared := maps.Clone(given.All)
	for _, v := range p.Definition.Variables {
		delete(undeclared, v.Name)
	}
	if len(undeclared) == 0 {
		return nil
	}
	uses := p.Variables()
	used := slices.Sorted(maps.Keys(uses.Names))
	forOwn, forShared := spelling.AmongMissing(used, given.Own), spelling.AmongMissing(used, given.All)

	var errs []error
	for _, name := range slices.Sorted(maps.Keys(undeclared)) {
		_, own := given.Own[name]
		u := unused{origin: "--set-variables", name: name, cause: "nothing that is being deployed uses this variable", known: forOwn}
		if !own {
			u.origin, u.known, u.mayBeAnothers = inputs.SharedSource+" variable", forShared, true
		}
		switch {
		case uses.Names[name]:
		case own && slices.ContainsFunc(p.Definition.Constants, func(c zarfyaml.Constant) bool { return c.Name == name }):
			errs = append(errs, fmt.Errorf("%s %s: that is a constant, which cannot be set; leave it out", u.origin, name))
		case own && slices.Contains(tokenNames, name):
			errs = append(errs, fmt.Errorf("%s %s: that is a build-time token; give it with --create-set", u.origin, name))
		case !uses.Incomplete:
			errs = append(errs, u.judge(warnings))
		case u.known.Slip(name) != "":
			u.cause, u.mayBeAnothers = "the package does not name this variable", true
			errs = append(errs, u.judge(warnings))
		}
	}
	return errors.Join(errs...)
}

// unused is a name that the user gives, and that the package has no use for.
type unused struct {
	origin, name, cause string
	// known are the names that it may be a misspelling of. Those that the user gives too are not among them.
	known spelling.Choices
	// mayBeAnothers is set if the name may be meant for another package or program.
	mayBeAnothers bool
}

// judge returns an error for a name that looks misspelt, and warns of any other.
func (u unused) judge(warnings *diag.Warnings) error {
	misspelt := u.known.NearMiss
	if u.mayBeAnothers {
		misspelt = u.known.Slip
	}
	message := fmt.Sprintf("%s %s: %s", u.origin, u.name, u.cause)
	if meant := misspelt(u.name); meant != "" {
		return fmt.Errorf("%s; did you mean %q?", message, meant)
	}
	if meant := u.known.Nearest(u.name); meant != "" {
		message += fmt.Sprintf("; did you mean %q?", meant)
	}
	warnings.Add(message)
	return nil
}
