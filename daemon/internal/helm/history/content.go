package history

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/decklog/decklog/daemon/internal/helm/manifest"
	"github.com/decklog/decklog/daemon/scope"
	"github.com/decklog/decklog/daemon/spec"
)

// ContentOf names a stored revision's content by the UID of the first record that had it, which may
// have been trimmed since. Unlike a digest, that gives away nothing of the values.
func (h *History) ContentOf(r *Revision) string {
	return cmp.Or(h.repeatedContent(r), r.Repeats(), r.ID().UID)
}

// repeatedContent returns the content of an earlier revision that is the same state, or "".
func (h *History) repeatedContent(r *Revision) string {
	for _, earlier := range h.Revisions {
		if earlier.Version < r.Version && sameState(earlier, r) {
			return h.ContentOf(earlier)
		}
	}
	return ""
}

// sameState reports whether a rollback from one revision to the other would undo nothing that anybody has changed.
func sameState(a, b *Revision) bool {
	return slices.Equal(a.output(), b.output()) || SameInputs(a, b) || onlyVersionDiffers(a, b)
}

// onlyVersionDiffers reports whether two revisions have the same inputs but for the chart's version, and show that
// only in their labels. It is for the charts whose output is never the same twice.
func onlyVersionDiffers(a, b *Revision) bool {
	if a.Inputs == "" || a.Inputs != b.Inputs || !slices.Equal(a.images(), b.images()) {
		return false
	}
	before, after := a.output(), b.output()
	shows := func(was, is string) bool {
		return was != is && (before.mentionsMore(was, after) || after.mentionsMore(is, before))
	}
	was, is := a.Metadata(), b.Metadata()
	return !shows(was.Version, is.Version) && !shows(was.AppVersion, is.AppVersion)
}

// SameInputs reports whether two revisions were made from the same inputs. What
// templates look up in the cluster is no input, but another image always makes a difference.
func SameInputs(a, b *Revision) bool {
	same := a.Inputs == b.Inputs && sameVersions(a, b)
	if a.Inputs == "" || b.Inputs == "" {
		same = sameStoredInputs(a, b)
	}
	return same && slices.Equal(a.images(), b.images())
}

// SameContent reports whether two revisions are of one chart, with the same values and the same output in any order.
// Helm 3 puts some kinds in another order than Helm 4.
func SameContent(a, b *Revision) bool {
	if !sameChart(a, b) || !SameValues(a.Config, b.Config) || !slices.Equal(sortedHooks(a), sortedHooks(b)) {
		return false
	}
	return a.Manifest == b.Manifest || len(a.Manifest) == len(b.Manifest) && slices.Equal(sortedDocuments(a), sortedDocuments(b))
}

func sortedDocuments(r *Revision) []string {
	return slices.Sorted(slices.Values(manifest.Split(r.Manifest)))
}

func sortedHooks(r *Revision) (texts []string) {
	for _, hook := range r.Hooks {
		texts = append(texts, hook.Manifest)
	}
	slices.Sort(texts)
	return texts
}

// SameValues compares them as JSON, which is what stored ones have been through.
func SameValues(a, b spec.Values) bool {
	left, _ := json.Marshal(a)
	right, _ := json.Marshal(b)
	return len(a)+len(b) == 0 || bytes.Equal(left, right)
}

// sameVersions compares the inputs that [Extras.Inputs] leaves out.
func sameVersions(a, b *Revision) bool {
	return a.Metadata().Version == b.Metadata().Version && a.Metadata().AppVersion == b.Metadata().AppVersion
}

func sameChart(a, b *Revision) bool {
	return a.Metadata().Name != "" && a.Metadata().Name == b.Metadata().Name && sameVersions(a, b)
}

// sameStoredInputs compares revisions without a digest, such as Zarf's, if their records hold all of their inputs.
func sameStoredInputs(a, b *Revision) bool {
	sameFile := func(a, b *chart.File) bool { return a.Name == b.Name && bytes.Equal(a.Data, b.Data) }
	return sameChart(a, b) && SameValues(a.Config, b.Config) &&
		slices.EqualFunc(a.Chart.Templates, b.Chart.Templates, sameFile) && slices.EqualFunc(a.Chart.Files, b.Chart.Files, sameFile) &&
		SameValues(a.Chart.Values, b.Chart.Values) &&
		strings.Contains(a.Manifest, manifest.AgentLabel+":") == strings.Contains(b.Manifest, manifest.AgentLabel+":") &&
		storesAllInputs(a) && storesAllInputs(b)
}

// storesAllInputs reports whether Helm's own part of a record holds all of a revision's inputs. It
// lacks subcharts and the values of tokens, and only a package's revision is sure to have had no post-renderer.
func storesAllInputs(rel *Revision) bool {
	if !strings.Contains(rel.Manifest, manifest.PackageLabel+":") {
		return false
	}
	values, _ := json.Marshal([]spec.Values{rel.Config, rel.Chart.Values})
	hasTokens := scope.HasToken(values) ||
		slices.ContainsFunc(slices.Concat(rel.Chart.Templates, rel.Chart.Files), func(f *chart.File) bool { return scope.HasToken(f.Data) })
	hasSubcharts := len(rel.Chart.Metadata.Dependencies) > 0 || strings.Contains(rel.Manifest, manifest.SourceComment+rel.Chart.Name()+"/charts/")
	return !hasTokens && !hasSubcharts
}
