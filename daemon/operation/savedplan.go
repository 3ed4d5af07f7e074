package operation

import (
	"cmp"
	"os"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/decklog/decklog/daemon/diff"
	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/daemon/internal/plan"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

// SavedPlan is what [DiffOptions.Save] was given, under the name that the history is to have for it.
type SavedPlan struct {
	Name    string
	Content []byte
}

// Check returns an error unless the content is a plan that this version can read.
func (p *SavedPlan) Check() error {
	_, err := p.decode()
	return err
}

func (p *SavedPlan) decode() (plan.File, error) {
	file, err := plan.Decode(p.Content)
	if err != nil {
		return file, inputf("the plan %s: %w", p.Name, err)
	}
	return file, nil
}

func (p *SavedPlan) onRecord() events.SavedPlan {
	if p == nil {
		return events.SavedPlan{}
	}
	return events.SavedPlan{Name: p.Name, Digest: "sha256:" + events.Hash(p.Content)}
}

// planKeys returns the keys that a plan's digests may have, the best first. A plan usually passes from one
// CI runner to another, which share no home. Unless they are given a key, the UID of the namespace default
// serves as one: the file does not hold it, and only those who can read the cluster have it.
func (s *session) planKeys() ([]home.DigestKey, error) {
	own, err := s.Home.internal().DigestKey(s.ctx)
	if err != nil || s.site.local() {
		return []home.DigestKey{own}, err
	}
	namespace, err := s.clients.Core.CoreV1().Namespaces().Get(s.ctx, metav1.NamespaceDefault, metav1.GetOptions{})
	switch {
	case apierrors.IsForbidden(err):
		return []home.DigestKey{own}, nil
	case err != nil:
		return nil, err
	case os.Getenv(home.DigestKeyVariable) != "":
		return []home.DigestKey{own, home.DigestKey(namespace.UID)}, nil
	}
	return []home.DigestKey{home.DigestKey(namespace.UID), own}, nil
}

// clusterPins identify the cluster by its address, and by its UID if that may be read.
func (s *session) clusterPins(key home.DigestKey) []string {
	pins := []string{key.Short("endpoint", s.site.Target.Endpoint)}
	if s.site.Target.UID != "" {
		pins = append(pins, key.Short("uid", s.site.Target.UID))
	}
	return pins
}

// planFlags spells what else decides the outcome of a deploy.
func planFlags(req Request, pkg *spec.Package, prune bool) []string {
	plain := cmp.Or(pkg.Plain, &spec.ChartOptions{})
	flags := []string{}
	for flag, given := range map[string]bool{
		"--prune": prune, "--force": req.Policy.Force, "--force-conflicts": req.Policy.ForceConflicts, "--force-replace": req.Policy.ForceReplace,
		"--no-hooks": req.Policy.NoHooks, "--connected": req.Connected, "--take-ownership": pkg.TakeOwnership || plain.TakeOwnership,
		"--delete-data": req.Policy.DeleteData, "--skip-crds": plain.SkipCRDs, "--create-namespace": plain.CreateNamespace,
	} {
		if given {
			flags = append(flags, flag)
		}
	}
	var selected []string
	for _, component := range pkg.Components {
		if component.Selected {
			selected = append(selected, component.Name)
		}
	}
	if len(selected) < len(pkg.Components) {
		flags = append(flags, "--components="+strings.Join(selected, ","))
	}
	slices.Sort(flags)
	return flags
}

func (s *session) savePlan(found deployDiff, req Request, pkg *spec.Package, opts DiffOptions) error {
	keys, err := s.planKeys()
	if err != nil {
		return err
	}
	content, err := plan.File{
		Server: s.site.Target.Server, Cluster: s.clusterPins(keys[0]), StateNamespace: s.key.StateNamespace,
		Diff: withoutValues(found.Package), Pins: plan.Pin(keys[0], pkg, planFlags(req, pkg, opts.Prune), found.bases),
	}.Encode()
	if err != nil {
		return err
	}
	return opts.Save(content)
}

func withoutValues(p diff.Package) diff.Package {
	p.Releases = slices.Clone(p.Releases)
	for i := range p.Releases {
		objects := slices.Clone(p.Releases[i].Objects)
		for j := range objects {
			fields := make([]diff.Field, len(objects[j].Fields))
			for k, field := range objects[j].Fields {
				fields[k] = diff.Field{Action: field.Action, Path: field.Path}
			}
			objects[j].Fields = fields
		}
		p.Releases[i].Objects = objects
	}
	return p
}

// heldPlan is a saved plan that is for a session's package and cluster.
type heldPlan struct {
	// checking is the session that has checked the package. A diff leaves it unfit to deploy.
	checking *session
	name     string
	key      home.DigestKey
	pins     plan.Pins
}

// openPlan returns nil for no plan.
func (s *session) openPlan(saved *SavedPlan) (*heldPlan, error) {
	if saved == nil {
		return nil, nil
	}
	file, err := saved.decode()
	if err != nil {
		return nil, err
	}
	planned := events.Key{Cluster: s.key.Cluster, StateNamespace: file.StateNamespace, Package: file.Diff.Name, Override: file.Diff.Override}
	if planned != s.key {
		return nil, inputf("the plan %s is for the package %s/%s, and this is %s/%s", saved.Name, planned.StateNamespace, planned.Slug(), s.key.StateNamespace, s.key.Slug())
	}
	keys, err := s.planKeys()
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(keys, func(key home.DigestKey) bool { return plan.KeyID(key) == file.Pins.Key })
	if i < 0 {
		return nil, inputf("the plan %s was saved for another cluster (at %s) or under another key; if it is this cluster's, give both commands the same %s",
			saved.Name, cmp.Or(file.Server, "no address"), home.DigestKeyVariable)
	}
	if !slices.ContainsFunc(s.clusterPins(keys[i]), func(pin string) bool { return slices.Contains(file.Cluster, pin) }) {
		return nil, inputf("the plan %s was saved for another cluster (at %s)", saved.Name, file.Server)
	}
	return &heldPlan{s, saved.Name, keys[i], file.Pins}, nil
}

// enforce refuses a deploy unless all is as it was for the plan, and has each chart's render checked again at its turn.
func (h *heldPlan) enforce(s *ownedSession, req Request, pkg *spec.Package, prune bool) error {
	p, err := s.current()
	if err != nil {
		return err
	}
	now, err := h.checking.diff(req, p, pkg, DiffOptions{Prune: prune, PathsOnly: true})
	if err != nil {
		return Refuse(err)
	}
	if moved := h.pins.Moved(h.key, pkg, planFlags(req, pkg, prune), now.bases); len(moved) > 0 {
		return inputf("nothing was deployed, as these have changed since the plan %s was saved:\n  - %s\nReview and save a new plan with `decklog diff --save`",
			h.name, strings.Join(moved, "\n  - "))
	}
	s.helm.Approve = func(release events.Release, objects []*unstructured.Unstructured) error {
		return h.pins.CheckRender(h.key, release, objects)
	}
	return nil
}
