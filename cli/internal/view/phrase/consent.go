package phrase

import (
	"fmt"
	"strings"

	"github.com/decklog/decklog/events"
)

// Consent lists a plan for consent. A command is given in full, with all that
// shapes how it runs, whatever its description says.
func Consent(steps []events.Step) string {
	var lines []string
	for _, step := range steps {
		lines = append(lines, consentLines(step)...)
	}
	if len(lines) == 0 {
		return "  - update the record"
	}
	return strings.Join(lines, "\n")
}

// consentLines describes a step for [Consent]. It returns nil for one that needs no consent.
func consentLines(step events.Step) []string {
	switch step.Kind {
	case events.StepUninstall:
		return []string{"  - uninstall " + Chart(step.StepRef)}
	case events.StepDeleteData:
		return []string{"  - delete the stored data that " + step.Release.String() + " has left"}
	case events.StepRollback:
		return []string{fmt.Sprintf("  - return %s to revision %d", Chart(step.StepRef), step.To.Number)}
	case events.StepRepair:
		var lines []string
		for _, o := range step.Repairs {
			lines = append(lines, "  - restore "+o.String())
		}
		return lines
	case events.StepRestore:
		var lines []string
		for _, move := range AllMoves(step.Moves) {
			lines = append(lines, "  - put back "+describeMove(move))
		}
		return lines
	case events.StepApply, events.StepPurge, events.StepSettle, events.StepAction, events.StepFiles, events.StepHealth,
		events.StepImages, events.StepRepository, events.StepInject:
	}
	action := step.Action
	if action == nil {
		return nil
	}
	if action.Wait != nil {
		return []string{fmt.Sprintf("  - %s (%s)", events.Action{Wait: action.Wait}.Title(), step.ID)}
	}
	lines := []string{"  - run " + step.ID + ":"}
	for _, line := range commandLines(*action) {
		lines = append(lines, "      "+line)
	}
	return lines
}

func commandLines(a events.Action) []string {
	var lines []string
	if a.Shell != nil && *a.Shell != (events.Shell{}) {
		lines = append(lines, "shell: "+strings.TrimSpace(a.Shell.Linux+" "+a.Shell.Darwin))
	}
	if a.Dir != nil {
		lines = append(lines, "dir: "+*a.Dir)
	}
	for _, entry := range a.Env {
		lines = append(lines, "env: "+entry)
	}
	return append(lines, strings.Split(strings.TrimSpace(a.Cmd), "\n")...)
}
