package airgap

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/decklog/decklog/daemon/internal/airgap/push"
	"github.com/decklog/decklog/daemon/internal/airgap/zarfcluster"
	"github.com/decklog/decklog/daemon/internal/session"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// check finds what would keep the pods of an air-gapped deploy from running.
type check struct {
	session *session.Session
	pkg     *spec.Package
	retry   push.Retry
}

// Check checks the deploy of a package over its record, once its charts have been checked. It passes any deploy that is not air-gapped.
func Check(s *session.Session, p *projector.Package, pkg *spec.Package, policy events.Policy) error {
	c := &check{session: s, pkg: pkg, retry: push.RetryUnder(policy, s.Warn)}
	if c.pkg.Definition.Connectivity != events.AirGapped {
		return nil
	}
	zarf, err := c.session.Zarf()
	if err != nil {
		return err
	}
	if expiry := zarf.AgentExpiry(); !expiry.IsZero() && expiry.Before(time.Now()) {
		return fmt.Errorf("the certificate of Zarf's agent expired on %s, so no pod can be created; run `zarf tools update-creds agent`", expiry.Format(time.DateOnly))
	}
	if c.pkg.Built == nil {
		return nil
	}
	if err := c.checkArchitecture(); err != nil {
		return err
	}
	return c.checkBase(zarf, p)
}

// checkArchitecture passes a package that has an index, as Zarf does, and a cluster whose nodes cannot be seen.
func (c *check) checkArchitecture() error {
	for _, component := range c.pkg.Components {
		if slices.ContainsFunc(component.Images, spec.Image.IsIndex) {
			return nil
		}
	}
	if !hasImages(c.pkg) {
		return nil
	}
	want := c.pkg.Built.Architecture
	nodes := c.session.Clients.Core.CoreV1().Nodes()
	if fitting, err := nodes.List(c.session.Ctx, metav1.ListOptions{Limit: 1, LabelSelector: corev1.LabelArchStable + "=" + want}); err != nil || len(fitting.Items) > 0 {
		return nil //nolint:nilerr // a deploy needs no right to nodes
	}
	all, err := nodes.List(c.session.Ctx, metav1.ListOptions{})
	if err != nil || len(all.Items) == 0 || slices.ContainsFunc(all.Items, func(n corev1.Node) bool {
		return n.Status.NodeInfo.Architecture == want || n.Status.NodeInfo.Architecture == ""
	}) {
		return nil //nolint:nilerr // as above
	}
	return fmt.Errorf("%s has images for %s, and no node is; get the package that is built for %s", c.pkg.Built.Source, want, all.Items[0].Status.NodeInfo.Architecture)
}

// checkBase looks for the images that a differential package leaves out. It does not list them, so they
// are taken from the record of its base or, failing that, from what its charts render.
func (c *check) checkBase(zarf *zarfcluster.Cluster, p *projector.Package) error {
	built := c.pkg.Built
	if built.Base == "" {
		return nil
	}
	var names []string
	for _, chart := range c.pkg.Selected() {
		names = append(names, c.session.Helm.CheckedImages(chart.Release)...)
	}
	if p.Live() && p.Definition.Version == built.Base {
		names = nil
		for _, component := range c.pkg.Components {
			if images, _ := p.Definition.Component(component.Name).Artifacts(); component.Selected {
				names = append(names, images...)
			}
		}
	}
	missing, err := c.missing(zarf, names)
	if err != nil {
		return fmt.Errorf("%s is differential, and its base cannot be looked for: %w", built.Source, err)
	}
	if len(missing) == 0 {
		return nil
	}
	err = fmt.Errorf("%s holds only what has changed since version %s, and the registry lacks %s; deploy version %[2]s first, with the same components",
		built.Source, built.Base, strings.Join(missing, ", "))
	if p.Phase == events.PhaseReady && p.Definition.Version == c.pkg.Definition.Version {
		c.session.Warn(err.Error()) // it runs without them, so its pods may get them elsewhere
		return nil
	}
	return err
}

// missing returns those of some images that neither the package nor the registry has.
func (c *check) missing(zarf *zarfcluster.Cluster, names []string) (missing []string, err error) {
	seen := map[string]bool{}
	for _, component := range c.pkg.Components {
		for _, image := range component.Images {
			seen[image.Name] = true
		}
	}
	var images []events.Image
	for _, written := range names {
		// One that names the registry itself may be a plain tag of the package's own.
		if name, err := push.ImageName(written); err == nil && !seen[name] && !strings.HasPrefix(name, zarf.Registry.Address+"/") {
			seen[name], images = true, append(images, events.Image{Name: name})
		}
	}
	if len(images) == 0 {
		return nil, nil
	}
	registry, err := zarf.OpenRegistry(c.session.Ctx, c.pkg.Built.Push, c.retry)
	if err != nil {
		return nil, err
	}
	defer registry.Close()
	held, err := registry.Holds(c.session.Ctx, images)
	if err != nil {
		return nil, err
	}
	for i, image := range images {
		if !held[i] {
			missing = append(missing, image.Name)
		}
	}
	slices.Sort(missing)
	return missing, nil
}
