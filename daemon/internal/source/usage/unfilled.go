package usage

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/decklog/decklog/daemon/internal/reference"
	"github.com/decklog/decklog/daemon/internal/source/diag"
	"github.com/decklog/decklog/daemon/scope"
)

// CheckFilled refuses the tokens and the commands' references that nothing in the deploy will fill.
// canPrompt says whether someone was there to answer the variables' prompts.
func (p Package) CheckFilled(canPrompt bool) error {
	return errors.Join(p.Content.CheckTokens(p.ahead()), p.checkCommands(canPrompt))
}

// ahead returns the scope with the variables that actions, or a bundle's earlier packages, are yet to set.
func (p Package) ahead() *scope.Scope {
	awaited := slices.Clone(p.Awaited)
	for _, c := range p.Selected {
		for _, a := range c.Actions.OnDeploy.All() {
			for _, v := range a.SetVariables {
				awaited = append(awaited, v.Name)
			}
		}
	}
	return p.Scope.Awaiting(awaited)
}

// checkCommands refuses an onDeploy command that would expand a variable or a constant to nothing, as nobody has given it a value.
// A default that is empty is a value, unless the variable has a prompt which nobody could answer.
func (p Package) checkCommands(canPrompt bool) error {
	known := p.ahead()
	for _, v := range p.Definition.Variables {
		if v.Prompt && !canPrompt && v.Default == "" && known.Variables[v.Name].Omitted {
			delete(known.Variables, v.Name)
		}
	}
	env := slices.Concat(os.Environ(), known.Env())
	var errs diag.Errors
	for _, c := range p.Selected {
		actions, err := c.DeclaredActions()
		if err != nil {
			return err
		}
		for _, a := range actions.OnDeploy.All() {
			for _, ref := range reference.Unset(a, slices.Concat(env, actions.OnDeploy.Defaults.Env)) {
				advice := fmt.Sprintf("give --set %[1]s=VALUE, or --set %[1]s= for an empty one", ref.Name)
				if ref.Kind == reference.Constant {
					advice = "add that constant to the package"
				}
				errs.Addf(c.At("actions"), "a command of component %s uses $%s, which has no value; %s", c.Name, ref.Env, advice)
			}
		}
	}
	return errs.Err()
}
