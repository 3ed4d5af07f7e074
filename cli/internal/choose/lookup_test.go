package choose

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/daemon/team"
)

func TestHowAQueryLooksForTheTeamsStream(t *testing.T) {
	for name, tt := range map[string]struct {
		signs lookupSigns
		want  lookup
	}{
		"a fresh home":                     {lookupSigns{}, lookFully},
		"a fresh home with a plugin":       {lookupSigns{plugin: true}, lookFully},
		"a home that has never looked":     {lookupSigns{onRecord: true}, lookBriefly},
		"the same with a plugin":           {lookupSigns{onRecord: true, plugin: true}, lookFully},
		"there was none":                   {lookupSigns{remembered: team.Absent, onRecord: true}, lookBriefly},
		"there was none, and a plugin":     {lookupSigns{remembered: team.Absent, onRecord: true, plugin: true, recent: true}, lookNot},
		"that was long ago":                {lookupSigns{remembered: team.Absent, onRecord: true, plugin: true}, lookFully},
		"a report runs the plugin anyway":  {lookupSigns{remembered: team.Absent, onRecord: true, plugin: true, recent: true, report: true}, lookFully},
		"a gate runs the plugin anyway":    {lookupSigns{remembered: team.Absent, plugin: true, insists: true}, lookFully},
		"there was none, and told not to":  {lookupSigns{remembered: team.Absent, onRecord: true, declines: true}, lookNot},
		"there was one":                    {lookupSigns{remembered: team.Present, onRecord: true, plugin: true}, lookFully},
		"there was one, and told not to":   {lookupSigns{remembered: team.Present, onRecord: true, declines: true}, lookFully},
		"the cluster has never been heard": {lookupSigns{remembered: team.Unknown, onRecord: true}, lookBriefly},
	} {
		assert.Equal(t, tt.want, tt.signs.lookup(), name)
	}
}
