package view

import (
	"cmp"
	"io"
	"strconv"
	"strings"

	"github.com/decklog/decklog/cli/internal/view/console"
	"github.com/decklog/decklog/cli/internal/view/phrase"
	"github.com/decklog/decklog/daemon/query"
	"github.com/decklog/decklog/events"
)

// RunningImage is an image that a release runs.
type RunningImage struct {
	Name           string `json:"name"`
	Override       string `json:"namespaceOverride"`
	StateNamespace string `json:"stateNamespace"`
	Cluster        string `json:"cluster"`
	ClusterName    string `json:"clusterName"`
	Namespace      string `json:"namespace"`
	Release        string `json:"release"`
	Revision       int    `json:"revision,omitempty"`
	HelmStatus     string `json:"helmStatus,omitempty"`
	// Image is empty if Unknown is set: the revision has images that are not on record, and any of them may match.
	Image   string `json:"image"`
	Unknown bool   `json:"unknown,omitempty"`
	// Stale and Drifted are the package's, as in [Summary].
	Stale   string `json:"stale,omitempty"`
	Drifted int    `json:"driftCount,omitempty"`
}

// RunningImages lists the package's images that a glob matches, and its revisions of which that cannot be told.
func (s Summary) RunningImages(glob *query.ImageGlob) (all []RunningImage) {
	for _, r := range s.running {
		entry := RunningImage{
			Name: s.Name, Override: s.Override, StateNamespace: s.StateNamespace, Cluster: s.Cluster, ClusterName: s.ClusterName,
			Namespace: r.Release.Namespace, Release: r.Release.Name, Revision: r.Revision, HelmStatus: r.HelmStatus, Stale: s.Stale, Drifted: s.Drifted,
		}
		unknown := r.Unknown
		for _, entry.Image = range r.Images {
			if glob.Matches(entry.Image) && entry.Image != events.Mask {
				all = append(all, entry)
			} else if strings.Contains(entry.Image, events.Mask) {
				unknown = true
			}
		}
		if unknown {
			entry.Image, entry.Unknown = "", true
			all = append(all, entry)
		}
	}
	return all
}

// PrintRunningImages prints a table of where images run.
func PrintRunningImages(w io.Writer, images []RunningImage) error {
	var out console.Buffer
	if len(images) == 0 {
		out.Linef("No package runs such an image.")
		return out.PrintTo(w)
	}
	rows := [][]string{{"PACKAGE", "CLUSTER", "RELEASE", "REVISION", "STATUS", "IMAGE"}}
	var unknown bool
	for _, i := range images {
		revision, status := "earlier", i.HelmStatus
		if i.Revision > 0 {
			revision = strconv.Itoa(i.Revision)
		}
		switch {
		case i.Stale != "":
			status += " (stale)"
		case i.Drifted > 0:
			status += " (drifted)"
		}
		rows = append(rows, []string{
			phrase.Label(i.Name, i.Override), i.ClusterName, releaseName(i.Namespace, i.Release), revision, strings.TrimSpace(status), cmp.Or(i.Image, "(not on record)"),
		})
		unknown = unknown || i.Unknown
	}
	out.Table(rows)
	if unknown {
		out.Linef("\nAn image that is not on record may match too. `decklog status PACKAGE --refresh` reads it from Helm's records.")
	}
	return out.PrintTo(w)
}
