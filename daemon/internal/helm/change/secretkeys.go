package change

import (
	"bytes"
	"path"
	"regexp"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/decklog/decklog/daemon/internal/kube/merge"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/events"
)

// tellsInstallFromUpgrade matches a template that may render more in an install than in an upgrade.
var tellsInstallFromUpgrade = regexp.MustCompile(`\.Release\.(IsInstall|IsUpgrade|Revision)\b`)

// keepsKey reports whether a Secret keeps a key that its document in the new revision lacks. Some charts make up a password
// in the install alone, and count on Helm's leaving it there. A fresh install would have that key, so it must not go.
func (p *Planner) keepsKey(secret events.Object, source, key string) bool {
	template, found := findTemplate(p.next.Chart, source)
	if found {
		return tellsInstallFromUpgrade.Match(template) && bytes.Contains(template, []byte(key))
	}
	// A rollback has no subchart's templates. It takes away only what the revision before it had.
	applied := p.Applied(secret)
	return applied == nil || object.Child(merge.Clean(applied).Object, "data")[key] == nil
}

// findTemplate returns a template of a chart or its subcharts, by the path that a manifest has for it.
func findTemplate(c *chart.Chart, source string) (text []byte, found bool) {
	if c == nil {
		return nil, false
	}
	for _, template := range c.Templates {
		if path.Join(c.ChartFullPath(), template.Name) == source {
			return template.Data, true
		}
	}
	for _, subchart := range c.Dependencies() {
		if text, found = findTemplate(subchart, source); found {
			break
		}
	}
	return text, found
}
