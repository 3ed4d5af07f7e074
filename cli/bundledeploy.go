package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/daemon/diff"
	"github.com/decklog/decklog/daemon/load"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

type bundleDeploy struct {
	bundleRun
	deployFlags
}

// deployBundle deploys the packages of a bundle, or shows a diff or a dry run of that. All are verified before the first is changed.
func (a *app) deployBundle(f deployFlags, req operation.Request, path string, opts load.Options) (err error) {
	if err := a.refuseForBundle("components", "namespace", "values", "set-values", "flavor", "create-set", "plan", "save"); err != nil {
		return err
	}
	if opts.Variables, err = bundleAssignments("--set", f.variables); err != nil {
		return err
	}
	d := &bundleDeploy{bundleRun{app: a, request: req}, f}
	if d.bundle, err = load.OpenBundle(a.interrupts.once, path, f.members, opts); err != nil {
		return operation.Refuse(err)
	}
	defer d.bundle.Close()
	if d.bundle.Config != "" {
		a.progress.Notice("taking variables from " + d.bundle.Config)
	}
	if err := d.bundle.Check(a.interrupts.once); err != nil {
		return operation.Refuse(err)
	}
	if err := d.connect(); err != nil {
		return err
	}
	skipped, err := d.chooseSkipped()
	if err != nil {
		return err
	}
	// The members before one that has nowhere to push must not be deployed either.
	if i := slices.IndexFunc(d.bundle.Members, func(m *load.Member) bool { return m.Pushes && skipped[m] == "" }); i >= 0 {
		if err := d.runner.CheckInitialized(d.interrupts.once, d.requestFor(d.bundle.Members[i])); err != nil {
			return err
		}
	}
	answer, err := d.each(d.bundle.Members, skipped, d.deployMember)
	if err == nil && f.diff.exitCode && slices.ContainsFunc(answer.Packages, func(m view.Member) bool { return m.Diff != nil && m.Diff.Changed }) {
		return errReported
	}
	return err
}

// chooseSkipped says why each member that is not to be deployed is left out.
func (d *bundleDeploy) chooseSkipped() (map[*load.Member]string, error) {
	members, skipped := d.bundle.Members, map[*load.Member]string{}
	for i, m := range slices.Backward(members) {
		switch {
		case m.Init:
			initialized, err := d.runner.Initialized(d.interrupts.once, d.request)
			if err != nil {
				return nil, err
			} else if !initialized && !d.connected {
				return nil, usagef("package %s sets up the cluster, which decklog does not do; run `zarf init`, or `uds deploy BUNDLE --packages %[1]s`, and then this again", m.Name)
			}
			skipped[m] = "it is for `zarf init`, which has been run"
			if !initialized {
				skipped[m] = "it is for `zarf init`, which a connected deploy does without"
			}
		case d.resume:
			p, err := d.runner.Current(d.interrupts.once, d.requestFor(m))
			if err != nil {
				return nil, err
			}
			needer := slices.IndexFunc(members[i+1:], func(later *load.Member) bool { return skipped[later] == "" && later.Needs(m) })
			if isDeployed(p, m) && needer >= 0 {
				d.progress.Notice(fmt.Sprintf("%s is Ready, and is deployed again, as %s needs what it exports", m.Name, members[i+1+needer].Name))
			} else if isDeployed(p, m) {
				skipped[m] = strings.TrimSuffix("it is Ready at version "+m.Version, " at version ")
			}
		}
	}
	return skipped, nil
}

// isDeployed reports whether a package is Ready, and is the member's own build.
func isDeployed(p *projector.Package, m *load.Member) bool {
	sameBuild := cmp.Or(p.Definition.Digest, m.Digest) == m.Digest // an older Zarf recorded none
	return p.Phase == events.PhaseReady && !p.Unfinished() && p.Definition.Version == m.Version && sameBuild
}

func (d *bundleDeploy) deployMember(m *load.Member, answer *view.Member) error {
	pkg, err := d.bundle.Load(d.interrupts.once, m)
	if err != nil {
		return operation.Refuse(err)
	}
	defer pkg.Close()
	pkg.TakeOwnership, pkg.ResetValues = d.takeOwnership, d.resetValues
	req := d.requestFor(m)
	if d.diff.on || d.dryRun.on {
		err = d.preview(req, pkg, answer)
		supposeOutputs(pkg)
	} else {
		var rendered notes
		if !d.hideNotes {
			req.Notes = rendered.add
		}
		req.Confirm = d.confirm("prune", req)
		results, deployErr := d.runner.Deploy(d.ctx, req, pkg, d.prune)
		err = d.conclude(answer, deployErr, rendered.inOrder(pkg), results...)
	}
	if err != nil {
		return err
	}
	if unset := d.bundle.Export(m, pkg); len(unset) > 0 {
		return fmt.Errorf("the bundle exports %s from %s, which has set no such variable; correct the bundle, or give it with --set", strings.Join(unset, ", "), m.Name)
	}
	return nil
}

func (d *bundleDeploy) preview(req operation.Request, pkg *spec.Package, answer *view.Member) error {
	if d.diff.on {
		found, err := d.runner.Diff(d.interrupts.once, req, pkg, operation.DiffOptions{Prune: d.prune, PathsOnly: d.diff.pathsOnly})
		if err == nil {
			answer.Diff = &view.Diff{Package: found, Changed: found.Changed()}
		}
		return err
	}
	changes, err := d.runner.Preview(d.interrupts.once, req, pkg, d.prune)
	if err == nil {
		answer.DryRun = view.NewChanges(changes, d.dryRun.printsManifests(), nil)
	}
	return err
}

// supposeOutputs stands a word in for the variables that a package's commands would have set.
func supposeOutputs(pkg *spec.Package) {
	for _, c := range pkg.Components {
		for _, action := range slices.Concat(c.OnDeploy.Before, c.OnDeploy.After, c.OnDeploy.OnSuccess) {
			for _, v := range action.SetVariables {
				variable := pkg.Scope.Variables[v.Name]
				variable.Value, variable.File = diff.Unknown, false
				pkg.Scope.Variables[v.Name] = variable
			}
		}
	}
}
