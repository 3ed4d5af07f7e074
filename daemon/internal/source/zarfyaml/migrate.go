package zarfyaml

import "slices"

// The names under which a built package lists the migrations that it has had.
const (
	scriptsMigration     = "scripts-to-actions"
	setVariableMigration = "pluralize-set-variable"
)

// scriptRetries is what Zarf makes of "retry: true".
const scriptRetries = 10_000

// migrate rewrites scripts and setVariable in their present forms, unless the
// build has. It clears the old keys, so that no reader of the record runs them again.
func (d *Definition) migrate() {
	for i := range d.Components {
		c := &d.Components[i]
		if !slices.Contains(d.Build.Migrations, scriptsMigration) {
			create, deploy, s := &c.Actions.OnCreate, &c.Actions.OnDeploy, c.Scripts
			create.Before = append(create.Before, s.actions("prepare", s.Prepare)...)
			deploy.Before = append(deploy.Before, s.actions("before", s.Before)...)
			deploy.After = append(deploy.After, s.actions("after", s.After)...)
		}
		c.Scripts = Scripts{}

		for _, set := range []ActionSet{c.Actions.OnCreate, c.Actions.OnDeploy, c.Actions.OnRemove} {
			for _, list := range [][]Action{set.Before, set.After, set.OnSuccess, set.OnFailure} {
				for j := range list {
					list[j].pluralize(slices.Contains(d.Build.Migrations, setVariableMigration))
				}
			}
		}
	}
}

// actions converts the commands under key. Each carries the scripts' settings
// itself, which leaves the defaults of the component's other actions alone.
func (s Scripts) actions(key string, commands []string) []Action {
	var retries uint32
	if s.Retry {
		retries = scriptRetries
	}
	var converted []Action
	for i, cmd := range commands {
		converted = append(converted, Action{
			Origin: Origin{Position: s.AtItem(key, i)},
			Cmd:    cmd, Mute: new(!s.ShowOutput), MaxTotalSeconds: new(s.TimeoutSeconds), MaxRetries: new(retries),
		})
	}
	return converted
}

func (a *Action) pluralize(alreadyDone bool) {
	if !alreadyDone && a.SetVariable != "" && len(a.SetVariables) == 0 {
		a.SetVariables = []SetVariable{{Origin: Origin{Position: a.At("setVariable")}, Name: a.SetVariable}}
	}
	a.SetVariable = ""
}
