package view

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/decklog/decklog/cli/internal/view/console"
	"github.com/decklog/decklog/cli/internal/view/phrase"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// Throughout, a list of images is nil if they are not known, and empty if there are none.

// DeployedRevision is the revision that Helm still calls deployed while a newer one has not succeeded.
type DeployedRevision struct {
	Revision int      `json:"revision"`
	Images   []string `json:"images,omitzero"`
}

// Generation is a state that a package can be rolled back to.
type Generation struct {
	Number  int       `json:"generation"`
	Version string    `json:"version"`
	Time    time.Time `json:"time"`
	Message string    `json:"message,omitempty"`
	// Default is set on the one that a rollback without --to would choose, if the record tells.
	Default  bool                `json:"rollbackDefault,omitempty"`
	Releases []GenerationRelease `json:"releases,omitempty"`
}

// GenerationRelease is a release as a [Generation] had it.
type GenerationRelease struct {
	Namespace string   `json:"namespace"`
	Release   string   `json:"release"`
	Revision  int      `json:"revision"`
	Images    []string `json:"images,omitzero"`

	// content is as in [projector.ReleaseState].
	content string
}

func newGenerations(p *projector.Package) []Generation {
	all := []Generation{}
	fallback, known := p.Fallback()
	for _, g := range p.Good {
		generation := Generation{Number: g.Number, Version: g.Version, Time: g.Time, Message: g.Message, Default: known && g.Number == fallback.Number}
		for _, name := range slices.Sorted(maps.Keys(g.State.Releases)) {
			namespace, release, _ := strings.Cut(name, "/")
			state := g.State.Releases[name]
			generation.Releases = append(generation.Releases, GenerationRelease{namespace, release, state.Revision, state.Images, state.Content})
		}
		all = append(all, generation)
	}
	return all
}

// lastDeployed returns the revision that a chart's newest one was to replace, if that has not succeeded and the record has the other.
func lastDeployed(c events.Chart) *DeployedRevision {
	for _, known := range c.Images {
		if c.HelmStatus != "deployed" && known.Revision.Number < c.Revision.Number {
			return &DeployedRevision{known.Revision.Number, known.Images}
		}
	}
	return nil
}

func (p *Package) charts() iter.Seq[*Chart] {
	return func(yield func(*Chart) bool) {
		for _, c := range p.Components {
			for i := range c.Charts {
				if !yield(&c.Charts[i]) {
					return
				}
			}
		}
	}
}

// LackingImages lists the installed releases of which the report may lack some images, now or in a generation.
func (p *Package) LackingImages() (releases []events.Release) {
	inGeneration := map[string]bool{}
	for _, g := range p.Good {
		for _, r := range g.Releases {
			if r.Images == nil {
				inGeneration[releaseName(r.Namespace, r.Release)] = true
			}
		}
	}
	for chart := range p.charts() {
		lacksNow := chart.Images == nil || chart.HelmStatus != "deployed" && chart.LastDeployed == nil
		if chart.installed() && (lacksNow || inGeneration[releaseName(chart.Namespace, chart.Release)]) {
			releases = append(releases, events.Release{Namespace: chart.Namespace, Name: chart.Release})
		}
	}
	return releases
}

// AddImages fills in the images that the record lacks, from the result of [operation.Runner.Images].
func (p *Package) AddImages(stored map[events.Release][]operation.RevisionImages) {
	p.askedHelm = true
	for chart := range p.charts() {
		for _, r := range stored[events.Release{Namespace: chart.Namespace, Name: chart.Release}] {
			switch {
			case r.Revision == chart.revision && chart.Images == nil:
				chart.Images = r.Images
			case r.Deployed && r.Revision.Number < chart.Revision && chart.LastDeployed == nil:
				chart.LastDeployed = &DeployedRevision{r.Revision.Number, r.Images}
			}
		}
	}
	for _, g := range p.Good {
		for i, then := range g.Releases {
			for _, r := range stored[events.Release{Namespace: then.Namespace, Name: then.Release}] {
				// Numbers start again after an uninstall, so the content has to agree too.
				same := r.Revision.Number == then.Revision && (r.Revision.UID == then.content || r.Repeats != "" && r.Repeats == then.content)
				if same && then.Images == nil {
					g.Releases[i].Images = r.Images
				}
			}
		}
	}
}

func (c *Chart) installed() bool { return c.Revision > 0 && c.HelmStatus != "uninstalled" }

// writeImages lists the images of each release that has any.
func writeImages(b *console.Buffer, p Package) {
	var lines, unknown []string
	add := func(subject string, images []string) {
		if images == nil {
			unknown = append(unknown, subject)
		} else if len(images) > 0 {
			lines = append(lines, subject+": "+strings.Join(images, ", "))
		}
	}
	for chart := range p.charts() {
		name := releaseName(chart.Namespace, chart.Release)
		switch {
		case !chart.installed():
		case chart.HelmStatus == "deployed":
			add(name, chart.Images)
		default:
			add(fmt.Sprintf("%s, revision %d (%s)", name, chart.Revision, chart.HelmStatus), chart.Images)
			if last := chart.LastDeployed; last != nil {
				add(fmt.Sprintf("%s, revision %d (last deployed)", name, last.Revision), last.Images)
			}
		}
	}
	if len(unknown) > 0 {
		lines = append(lines, "not known for "+phrase.FirstOf(unknown, strings.Clone)+p.howToLearnImages())
	}
	b.List("\nImages:", lines)
}

func (p *Package) howToLearnImages() string {
	if p.askedHelm {
		return ""
	}
	return "; --refresh reads them"
}

// writeGenerations lists the good generations, newest first, each with the images in which it differs from the present.
func writeGenerations(b *console.Buffer, p Package) {
	if len(p.Good) == 0 {
		return
	}
	heading := "\nGenerations for rollback --to"
	if slices.ContainsFunc(p.Good, func(g Generation) bool { return g.Default }) {
		heading += " (* is the default)"
	}
	b.Linef("%s:", heading)
	now := map[string][]string{}
	for chart := range p.charts() {
		if chart.installed() {
			now[releaseName(chart.Namespace, chart.Release)] = chart.Images
		}
	}
	width := len(fmt.Sprint(p.Good[len(p.Good)-1].Number))
	margin := strings.Repeat(" ", width+4)
	var unknown []string
	for _, g := range slices.Backward(p.Good) {
		mark := " "
		if g.Default {
			mark = "*"
		}
		head := fmt.Sprintf("%s %*d  %s  %s", mark, width, g.Number, phrase.Time(g.Time), console.OneLine(g.Version))
		isPresent := g.Number == p.Generation && p.Phase == events.PhaseReady && p.unchangedSinceGeneration
		if isPresent {
			head += "  (runs now)"
		}
		b.Linef("%s", strings.TrimRight(head, " "))
		if subject, _, _ := strings.Cut(strings.TrimSpace(g.Message), "\n"); subject != "" {
			b.Linef(`%s"%s"`, margin, console.OneLine(subject))
		}
		switch {
		case isPresent:
		case len(g.Releases) > 0 && !slices.ContainsFunc(g.Releases, func(r GenerationRelease) bool { return r.Images != nil }):
			unknown = append(unknown, fmt.Sprint(g.Number))
		default:
			for _, line := range imageDifferences(g.Releases, now) {
				b.Linef("%s%s", margin, line)
			}
		}
	}
	if len(unknown) > 0 {
		b.Linef("  The images of %s are not known%s.", strings.Join(unknown, ", "), p.howToLearnImages())
	}
}

// imageDifferences words in a few lines how the images of a generation differ from the present ones, which go by release.
func imageDifferences(releases []GenerationRelease, now map[string][]string) []string {
	const mostImages = 4
	var differing, unknown []string
	hasImages, added := false, maps.Clone(now)
	for _, r := range releases {
		name := releaseName(r.Namespace, r.Release)
		delete(added, name)
		hasImages = hasImages || len(r.Images) > 0
		if r.Images == nil {
			unknown = append(unknown, name)
			continue
		}
		only := imagesNotIn(r.Images, now[name])
		for _, image := range only {
			differing = append(differing, name+": "+image)
		}
		if lacks := imagesNotIn(now[name], r.Images); len(only) == 0 && len(lacks) > 0 {
			differing = append(differing, name+": without "+phrase.FirstOf(lacks, strings.Clone))
		}
	}

	lines := differing
	if len(lines) > mostImages {
		lines = append(lines[:mostImages-1], fmt.Sprintf("and %d more; -o json lists them", len(lines)-mostImages+1))
	}
	if len(unknown) > 0 {
		lines = append(lines, "images not known for "+phrase.FirstOf(unknown, strings.Clone))
	}
	if len(added) > 0 {
		lines = append(lines, "without "+phrase.FirstOf(slices.Sorted(maps.Keys(added)), strings.Clone))
	}
	if len(lines) == 0 && hasImages {
		return []string{"the same images as now"}
	}
	return lines
}

// imagesNotIn returns those of some images that others lack. A masked image may be any, so it is never taken for the same.
func imagesNotIn(images, others []string) []string {
	return slices.DeleteFunc(slices.Clone(images), func(image string) bool {
		return slices.Contains(others, image) && !strings.Contains(image, events.Mask)
	})
}
