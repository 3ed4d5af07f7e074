package scope_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/daemon/scope"
)

func TestPaths(t *testing.T) {
	for _, tt := range []struct {
		members          []string
		path             string
		covers, overlaps bool
	}{
		{nil, ".", false, false},
		{[]string{"."}, ".db.password", true, true},
		{[]string{""}, ".db", true, true},
		{[]string{"."}, "PASSWORD", false, false},
		{[]string{"PASSWORD"}, "PASSWORD", true, true},
		{[]string{".db.user", ".db."}, ".db.password", true, true},
		{[]string{".db.user"}, ".db.password", false, false},
		{[]string{".db.user"}, ".db", false, true},
		{[]string{".db"}, ".dbs", false, false},
	} {
		paths := scope.PathsOf(tt.members)
		assert.Equal(t, tt.covers, paths.Covers(tt.path), "%q covers %s", tt.members, tt.path)
		assert.Equal(t, tt.overlaps, paths.Overlaps(tt.path), "%q overlaps %s", tt.members, tt.path)
	}
}
