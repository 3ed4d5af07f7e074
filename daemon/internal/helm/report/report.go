// Package report puts changes and revisions into words: for a diff, for a dry run and for the ledger. It masks secrets, and is pure.
package report

import (
	"slices"

	"helm.sh/helm/v3/pkg/release"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/decklog/decklog/daemon/internal/helm/history"
	"github.com/decklog/decklog/daemon/internal/kube/compare"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/daemon/internal/redact"
	"github.com/decklog/decklog/events"
)

// Reporter describes the releases of one package.
type Reporter struct {
	Namer  object.Namer
	Masker compare.Masker
	// Sensitive is set if the package has sensitive variables, or had them.
	Sensitive bool
	// Varying holds the fields of each object that only the deploy will tell.
	Varying map[events.Object][]compare.Difference
}

// mayLeak reports whether any of some revisions can hold sensitive variables that the redactor has not been told of.
func (r Reporter) mayLeak(revisions ...*history.Revision) bool {
	return r.Sensitive && slices.ContainsFunc(revisions, (*history.Revision).MayHoldUnknownSecrets)
}

// Header sums up a revision without its images. One that is not stored has no UID.
func Header(revision *history.Revision) *events.Content {
	about := revision.Metadata()
	return &events.Content{Revision: revision.ID(), Chart: about.Name, Version: about.Version, AppVersion: about.AppVersion}
}

// Summary sums up a revision, and is nil for none. If the revision may hold secrets that the
// redactor lacks, any image may be one, so it names only the images that are known to be safe.
func (r Reporter) Summary(revision *history.Revision, safe ...string) *events.Content {
	if revision == nil {
		return nil
	}
	content := Header(revision)
	deployed := slices.DeleteFunc(revision.WithHooks().Mentioning(`"image"`), func(d object.Document) bool {
		return slices.Contains([]string{"test", "test-success"}, d.GetAnnotations()[release.HookAnnotation])
	})
	content.Images = r.imagesIn(revision, deployed, safe)
	return content
}

// Images lists the images of a revision's objects as [events.RevisionImages] has them, masked as in
// [Reporter.Summary]. It returns nil if the objects cannot be read.
func (r Reporter) Images(revision *history.Revision, safe ...string) []string {
	if revision.Objects().Err != nil {
		return nil
	}
	return append([]string{}, r.imagesIn(revision, revision.Objects().Mentioning(`"image"`), safe)...)
}

func (r Reporter) imagesIn(revision *history.Revision, documents []object.Document, safe []string) (images []string) {
	isSafe := sets.New(safe...).Has
	for _, image := range compare.Images(object.Bodies(documents)...) {
		if r.mayLeak(revision) && !isSafe(image) {
			image = redact.Mask
		}
		images = append(images, r.Masker.Redactor.Identifier(image))
	}
	return slices.Compact(images)
}

// baseOf returns the revision that a new one is compared with, or nil. An upgrade replaces
// the deployed one, whatever has failed since. A rollback takes back the newest.
func baseOf(h *history.History, isRollback bool) *history.Revision {
	base := h.Current()
	if isRollback {
		base = h.Latest()
	}
	if base.Is(release.StatusUninstalled) {
		return nil
	}
	return base
}
