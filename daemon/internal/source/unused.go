package source

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/decklog/decklog/daemon/internal/spelling"
	"github.com/decklog/decklog/daemon/scope"
)

// sharedSource is how messages call the origin of [Options.Shared].
const sharedSource = "zarf-config's"

// checkNames refuses each name that the user gives, that the package has no use for, and that looks misspelt. It warns of other unused ones.
func (r *reader) checkNames(d *definition, selected []component, s *scope.Scope) error {
	return errors.Join(r.checkTokenNames(), r.checkVariableNames(d, selected, s), r.checkValueKeys(d, selected, s))
}

// noteBuildTokens remembers the build-time tokens in a definition, whichever
// components they are in.
func (r *reader) noteBuildTokens(text []byte) {
	for _, match := range buildToken.FindAllSubmatch(text, -1) {
		if name := string(match[1]); name != "" {
			r.tokenNames = append(r.tokenNames, name)
		}
	}
}

// checkTokenNames checks the names of --create-set that fill no token.
func (r *reader) checkTokenNames() error {
	if r.built() {
		return nil
	}
	var errs errorList
	for _, name := range slices.Sorted(maps.Keys(r.opts.CreateSet)) {
		if slices.Contains(r.tokenNames, name) {
			continue
		}
		_, own := r.ownTokens[name]
		u := unused{origin: "--create-set", name: name, cause: "the package has no such token", known: without(r.tokenNames, r.ownTokens)}
		if !own {
			u.origin, u.known, u.mayBeAnothers = sharedSource+" token", without(r.tokenNames, r.opts.CreateSet), true
		}
		errs = append(errs, r.judge(u))
	}
	return errors.Join(errs...)
}

// checkVariableNames checks the variables that the package neither declares nor refers to.
func (r *reader) checkVariableNames(d *definition, selected []component, s *scope.Scope) error {
	undeclared := maps.Clone(r.opts.Variables)
	for _, v := range d.Variables {
		delete(undeclared, v.Name)
	}
	if len(undeclared) == 0 || r.member.Name != "" { // a bundle checks its variables against all its packages
		return nil
	}
	uses := r.knownVariables(d, selected, s)
	used := slices.Sorted(maps.Keys(uses.names))
	opaque := uses.mayTakeOthers(selected)

	var errs errorList
	for _, name := range slices.Sorted(maps.Keys(undeclared)) {
		_, own := r.ownVariables[name]
		u := unused{origin: "--set-variables", name: name, cause: "nothing that is being deployed uses this variable", known: without(used, r.ownVariables)}
		if !own {
			u.origin, u.known, u.mayBeAnothers = sharedSource+" variable", without(used, r.opts.Variables), true
		}
		switch {
		case uses.names[name]:
		case own && slices.ContainsFunc(d.Constants, func(c constant) bool { return c.Name == name }):
			errs = append(errs, fmt.Errorf("%s %s: that is a constant, which cannot be set; leave it out", u.origin, name))
		case own && slices.Contains(r.tokenNames, name):
			errs = append(errs, fmt.Errorf("%s %s: that is a build-time token; give it with --create-set", u.origin, name))
		case !opaque:
			errs = append(errs, r.judge(u))
		case spelling.Slip(name, u.known) != "":
			u.cause, u.mayBeAnothers = "the package does not name this variable", true
			errs = append(errs, r.judge(u))
		}
	}
	return errors.Join(errs...)
}

// unused is a name that the user gives, and that the package has no use for.
type unused struct {
	origin, name, cause string
	// known are the names that it may be a misspelling of. Those that the user gives too are not among them.
	known []string
	// mayBeAnothers is set if the name may be meant for another package or program.
	mayBeAnothers bool
}

// judge returns an error for a name that looks misspelt, and warns of any other.
func (r *reader) judge(u unused) error {
	misspelt := spelling.NearMiss
	if u.mayBeAnothers {
		misspelt = spelling.Slip
	}
	message := fmt.Sprintf("%s %s: %s", u.origin, u.name, u.cause)
	if meant := misspelt(u.name, u.known); meant != "" {
		return fmt.Errorf("%s; did you mean %q?", message, meant)
	}
	if meant := spelling.Nearest(u.name, u.known); meant != "" {
		message += fmt.Sprintf("; did you mean %q?", meant)
	}
	r.warnings = append(r.warnings, message)
	return nil
}

// without returns the names that are not keys of given.
func without[V any](names []string, given map[string]V) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, isGiven := given[name]
		return isGiven
	})
}
