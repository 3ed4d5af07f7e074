package projector

import (
	"slices"

	"github.com/decklog/decklog/events"
)

// noteImages records the images of one of a chart's revisions, unless they are nil, which means unknown.
func noteImages(chart *events.Chart, revision events.Revision, images []string) {
	if images != nil && chart.ImagesOf(revision) == nil {
		chart.Images = append(slices.Clip(chart.Images), events.RevisionImages{Revision: revision, Images: images})
	}
}

// imagesOfOnly returns a chart's images less those of any other revision than some.
func imagesOfOnly(chart events.Chart, revisions ...events.Revision) (kept []events.RevisionImages) {
	for _, known := range chart.Images {
		if slices.Contains(revisions, known.Revision) {
			kept = append(kept, known)
		}
	}
	return kept
}
