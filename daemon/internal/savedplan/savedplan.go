// Package savedplan writes the file of `decklog diff --save`, and holds a later deploy to it. It knows which
// package and cluster a plan is for, and under which key. What a plan pins is left to package pins.
package savedplan

import (
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/decklog/decklog/daemon/diff"
	"github.com/decklog/decklog/daemon/internal/badinput"
	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/daemon/internal/savedplan/pins"
	"github.com/decklog/decklog/daemon/internal/session"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

// File is the content of a saved plan, under the name that the history is to have for it.
type File struct {
	Name    string
	Content []byte
}

// Check returns an error unless the content is a plan that this version can read.
func (p *File) Check() error {
	_, err := p.decode()
	return err
}

func (p *File) decode() (pins.File, error) {
	file, err := pins.Decode(p.Content)
	if err != nil {
		return file, badinput.Errorf("the plan %s: %w", p.Name, err)
	}
	return file, nil
}

// Deploy is all that decides the outcome of a deploy, and what comparing it with the cluster has found.
type Deploy struct {
	Source           *spec.Package
	Policy           events.Policy
	Connected, Prune bool
	Diff             diff.Package
	// Bases is what the diff of each release rests on.
	Bases []pins.Basis
}

// flags spells the deploy's options as the command line does.
func (d Deploy) flags() []string {
	given := map[string]bool{
		"--prune": d.Prune, "--force": d.Policy.Force, "--force-conflicts": d.Policy.ForceConflicts, "--force-replace": d.Policy.ForceReplace,
		"--no-hooks": d.Policy.NoHooks, "--connected": d.Connected, "--take-ownership": d.Source.TakeOwnership, "--delete-data": d.Policy.DeleteData,
	}
	maps.DeleteFunc(given, func(_ string, set bool) bool { return !set })
	for _, chart := range d.Source.Selected() {
		o := chart.Options
		asksForNamespace := o.CreateNamespace && !o.ManageNamespaces // a chart that manages its namespaces needs no flag
		for flag, set := range map[string]bool{"--take-ownership": o.TakeOwnership, "--skip-crds": o.SkipCRDs, "--create-namespace": asksForNamespace} {
			if set {
				given[flag] = true
			}
		}
	}
	var selected []string
	for _, component := range d.Source.Components {
		if component.Selected {
			selected = append(selected, component.Name)
		}
	}
	if len(selected) < len(d.Source.Components) {
		given["--components="+strings.Join(selected, ",")] = true
	}
	flags := slices.AppendSeq([]string{}, maps.Keys(given)) // the file has a list, even an empty one
	slices.Sort(flags)
	return flags
}

// Encode returns the content of the plan for a deploy.
func Encode(s *session.Session, d Deploy) ([]byte, error) {
	keys, err := digestKeys(s)
	if err != nil {
		return nil, err
	}
	return pins.File{
		Server: s.Site.Target.Server, Cluster: clusterPins(s.Site.Target, keys[0]), StateNamespace: s.Key.StateNamespace,
		Diff: withoutValues(d.Diff), Pins: pins.Pin(keys[0], d.Source, d.flags(), d.Bases),
	}.Encode()
}

func withoutValues(p diff.Package) diff.Package {
	p.Releases = slices.Clone(p.Releases)
	for i, r := range p.Releases {
		p.Releases[i].Objects = pathsOnly(r.Objects)
		p.Releases[i].ChangedHooks = pathsOnly(r.ChangedHooks)
	}
	return p
}

func pathsOnly(objects []diff.Object) []diff.Object {
	objects = slices.Clone(objects)
	for i := range objects {
		fields := make([]diff.Field, len(objects[i].Fields))
		for j, field := range objects[i].Fields {
			fields[j] = diff.Field{Action: field.Action, Path: field.Path}
		}
		objects[i].Fields = fields
	}
	return objects
}

// digestKeys returns the keys that a plan's digests may have, the best first. A plan usually passes from one
// CI runner to another, which share no home. Unless they are given a key, a secret of the cluster's serves as one.
func digestKeys(s *session.Session) ([]home.DigestKey, error) {
	shared, err := s.SharedSecret()
	if err != nil {
		return nil, err
	}
	own, err := s.Caller.Home.DigestKey(s.Ctx)
	switch {
	case shared == "":
		return []home.DigestKey{own}, err
	case err != nil: // a read-only home may have no key
		return []home.DigestKey{home.DigestKey(shared)}, nil //nolint:nilerr // the cluster's serves
	case os.Getenv(home.DigestKeyVariable) != "":
		return []home.DigestKey{own, home.DigestKey(shared)}, nil
	}
	return []home.DigestKey{home.DigestKey(shared), own}, nil
}

// clusterPins identify the cluster by its address, and by its UID if that may be read.
func clusterPins(target events.Target, key home.DigestKey) []string {
	pins := []string{key.Short("endpoint", target.Endpoint)}
	if target.UID != "" {
		pins = append(pins, key.Short("uid", target.UID))
	}
	return pins
}
