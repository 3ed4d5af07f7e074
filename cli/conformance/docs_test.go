package conformance

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const differencesPage = "../../docs/reference/differences.md"

const pageHead = `# Differences from Helm and Zarf

<!-- Made from cli/conformance/testdata/differences.txt by: go test ./cli/conformance -run DifferencesPage -update -->

These are all the differences that the [conformance scenarios](../dev/testing.md#conformance) find between decklog and Helm 3.19,
Helm 4.2 and Zarf 0.84. Each is meant, and any other fails the tests. The last column names
[scenarios](../../cli/conformance/testdata/scenarios) that show it. [Packages](packages.md#what-is-supported) lists the parts of Zarf
that decklog does not carry out.
`

var toolNames = map[string]string{string(helm3): "Helm 3", string(helm4): "Helm 4", string(zarf): "Zarf"}

func TestDifferencesPageIsCurrent(t *testing.T) {
	page := renderPage(loadDifferences(t))
	if *update {
		require.NoError(t, os.WriteFile(differencesPage, []byte(page), 0o644))
	}
	written, err := os.ReadFile(differencesPage)
	require.NoError(t, err)
	assert.Equal(t, page, string(written), "run `go test ./cli/conformance -run DifferencesPage -update`")
}

// renderPage makes a table for each section, with a row for each reason.
func renderPage(differences []difference) string {
	var page strings.Builder
	page.WriteString(pageHead)
	section := ""
	for _, row := range mergeByReason(differences) {
		if row.section != section {
			section = row.section
			fmt.Fprintf(&page, "\n## %s\n\n| What decklog does, and why | Unlike | Scenarios |\n|---|---|---|\n", section)
		}
		var tools, scenarios []string
		for _, peer := range row.peers {
			tools = append(tools, toolNames[peer])
		}
		for _, place := range row.places {
			scenario, _, _ := strings.Cut(place, ":")
			scenarios = append(scenarios, "`"+scenario+"`")
		}
		fmt.Fprintf(&page, "| %s | %s | %s |\n", row.reason, sortedList(tools), sortedList(scenarios))
	}
	return page.String()
}

func mergeByReason(differences []difference) []difference {
	var rows []difference
	for _, d := range differences {
		if len(rows) == 0 || rows[len(rows)-1].reason != d.reason {
			rows = append(rows, d)
			continue
		}
		row := &rows[len(rows)-1]
		row.peers, row.places = slices.Concat(row.peers, d.peers), slices.Concat(row.places, d.places)
	}
	return rows
}

func sortedList(items []string) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(items))), ", ")
}

// A difference whose step does not exist could never be found to have gone.
func TestEveryDifferenceNamesStepsThatRun(t *testing.T) {
	var steps []string
	for _, s := range append(loadScenarios(t), randomScenarios(1, recordedSeeds)...) {
		for _, peer := range s.peers() {
			for _, step := range s.steps(t, peer) {
				steps = append(steps, fmt.Sprintf("%s %s:%s", peer, s.Name, step.Name))
			}
		}
	}
	for _, d := range loadDifferences(t) {
		runs := func(peer, place string) bool { return slices.Contains(steps, peer+" "+place) }
		for _, place := range d.places {
			assert.True(t, slices.ContainsFunc(d.peers, func(peer string) bool { return runs(peer, place) }), "line %d: %s", d.line, place)
		}
		for _, peer := range d.peers {
			assert.True(t, slices.ContainsFunc(d.places, func(place string) bool { return runs(peer, place) }), "line %d: %s", d.line, peer)
		}
	}
}

func TestEveryDeployScenarioHasItsRecording(t *testing.T) {
	if *update {
		return
	}
	var want []string
	for _, s := range append(loadScenarios(t), randomScenarios(1, recordedSeeds)...) {
		if slices.Contains(s.peers(), zarf) {
			loadRecording(t, s.Name, s.steps(t, zarf))
			want = append(want, recordingPath(s.Name))
		}
	}
	found, err := filepath.Glob(recordingPath("*"))
	require.NoError(t, err)
	assert.ElementsMatch(t, want, found)
}
