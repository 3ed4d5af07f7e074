package source

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	names "github.com/decklog/decklog/daemon/internal/reference"
	"github.com/decklog/decklog/daemon/scope"
)

// checkTokens refuses a token in a values file, a manifest or a file that nothing in the deploy will fill.
// Those of a chart's own templates count only if they are rendered, and so are checked then.
func (r *reader) checkTokens(selected []component, s *scope.Scope) error {
	ahead := s.Awaiting(r.awaited(selected))
	var errs errorList
	check := func(name string, text []byte) {
		if err := ahead.CheckTokens(string(text)); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", name, err))
		}
	}
	for _, in := range r.withTokens {
		check(in.name, in.text)
	}
	for _, p := range r.placements {
		err := walkFiles(p.from, func(name string, file *os.File, info fs.FileInfo) error {
			if info.Size() > maxFileSize {
				return nil
			}
			data, err := io.ReadAll(file)
			if isText(data) {
				check(p.Target+name, data)
			}
			return err
		})
		if err != nil {
			return errors.Join(errs.err(), readError(p.from, p.at("source"), err))
		}
	}
	return errs.err()
}

// awaited lists the variables that actions, or a bundle's earlier packages, are yet to set.
func (r *reader) awaited(selected []component) []string {
	awaited := slices.Clone(r.member.Awaited)
	for _, c := range selected {
		for _, a := range c.Actions.OnDeploy.all() {
			for _, v := range a.SetVariables {
				awaited = append(awaited, v.Name)
			}
		}
	}
	return awaited
}

// checkCommands refuses an onDeploy command that would expand a variable or a constant to nothing, as nobody has given it a value.
// A default that is empty is a value, unless the variable has a prompt which nobody could answer.
func (r *reader) checkCommands(d *definition, selected []component, s *scope.Scope) error {
	known := s.Clone()
	for _, v := range d.Variables {
		if v.Prompt && r.opts.Prompt == nil && v.Default == "" && known.Variables[v.Name].Omitted {
			delete(known.Variables, v.Name)
		}
	}
	env := slices.Concat(os.Environ(), known.Awaiting(r.awaited(selected)).Env())
	var errs errorList
	for _, c := range selected {
		actions, err := c.declaredActions()
		if err != nil {
			return err
		}
		for _, a := range actions.OnDeploy.All() {
			for _, ref := range names.Unset(a, slices.Concat(env, actions.OnDeploy.Defaults.Env)) {
				advice := fmt.Sprintf("give --set %[1]s=VALUE, or --set %[1]s= for an empty one", ref.Name)
				if ref.Kind == names.Constant {
					advice = "add that constant to the package"
				}
				errs.addf(c.at("actions"), "a command of component %s uses $%s, which has no value; %s", c.Name, ref.Env, advice)
			}
		}
	}
	return errs.err()
}
