package phrase

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/decklog/decklog/events"
)

// Changes gives the most telling of a release's changes.
func Changes(c events.Changes) string {
	switch gone, came := ChangedImages(c.Before, c.After); {
	case c.Before == nil && c.After == nil:
		return ""
	case c.Before == nil:
		return "installed " + c.After.Version
	case c.After == nil:
		return "uninstalled " + c.Before.Version
	case c.Before.Version != c.After.Version:
		return arrow(c.Before.Version, c.After.Version)
	case len(gone) == 1 && len(came) == 1:
		return arrow(lastSegment(gone[0]), lastSegment(came[0]))
	case c.Before.AppVersion != c.After.AppVersion:
		return "app " + arrow(c.Before.AppVersion, c.After.AppVersion)
	case len(c.Objects) == 1:
		return c.Objects[0].Object.Kind + " " + c.Objects[0].Object.Name
	case len(c.Objects) > 0:
		return Count(len(c.Objects), "object")
	case len(c.Values) > 0:
		return Count(len(c.Values), "value")
	}
	return "the same again"
}

func lastSegment(image string) string { return image[strings.LastIndex(image, "/")+1:] }

// Versions names a chart and its app, and says how their versions change. Either side may be nil.
func Versions(before, after *events.Content) string {
	if before == nil && after == nil {
		return ""
	}
	before, after = cmp.Or(before, after), cmp.Or(after, before)
	text := strings.TrimSpace("chart " + arrow(before.Chart, after.Chart) + " " + arrow(before.Version, after.Version))
	if app := arrow(before.AppVersion, after.AppVersion); app != "" {
		text += ", app " + app
	}
	return text
}

// arrow shows one text if the other is the same, or is not known.
func arrow(before, after string) string {
	if before == after || before == "" || after == "" {
		return cmp.Or(after, before)
	}
	return before + " -> " + after
}

// ChangedImages returns the images that a change stops and starts. Either side may be nil.
func ChangedImages(before, after *events.Content) (gone, came []string) {
	was, is := cmp.Or(before, &events.Content{}).Images, cmp.Or(after, &events.Content{}).Images
	return without(was, is), without(is, was)
}

// without returns the texts in all that are not in some.
func without(all, some []string) []string {
	return slices.DeleteFunc(slices.Clone(all), sets.New(some...).Has)
}

// Images says which images a change stops, starts and keeps.
func Images(was, is []string) string {
	var parts []string
	for i, images := range [][]string{without(was, is), without(is, was), without(is, without(is, was))} {
		if len(images) > 0 {
			parts = append(parts, []string{"stops ", "starts ", "keeps "}[i]+strings.Join(images, " and "))
		}
	}
	return strings.Join(parts, ", ")
}
