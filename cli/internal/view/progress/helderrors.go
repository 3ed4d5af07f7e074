package progress

import (
	"slices"
	"strings"

	"github.com/decklog/decklog/cli/internal/view/console"
	"github.com/decklog/decklog/events"
)

// heldError is an error that progress has not printed, since the command's result will probably say it.
type heldError struct {
	step    string
	message string
	// short is the message less a command's last line of output, which progress has shown.
	short string
}

// heldErrors lets a failure be said once, and none be lost.
type heldErrors []heldError

// update holds back the error of an event, if it has one, and returns those that no result will say now.
func (h *heldErrors) update(payload events.Payload) (due []heldError) {
	switch p := payload.(type) {
	case events.TroubleFound:
		if p.Fatal {
			*h = append(*h, heldError{p.ID, p.String(), p.String()})
		}
	case events.StepFinished:
		due = h.release(func(e heldError) bool { return e.step == p.ID }, p.Message)
		if p.Outcome == events.Failed && p.Message != "" {
			*h = append(*h, newHeldError(p))
		}
	case events.OperationFinished:
		due = h.release(func(e heldError) bool { return !strings.Contains(p.Message, e.message) }, "")
	case events.OperationStarted:
		due = h.release(anyError, "")
	}
	return due
}

func newHeldError(f events.StepFinished) heldError {
	output := strings.TrimSpace(f.Output)
	last := console.OneLine(output[strings.LastIndex(output, "\n")+1:])
	return heldError{f.ID, f.Message, strings.TrimSuffix(f.Message, ": "+last)}
}

func anyError(heldError) bool { return true }

// release stops holding the errors that match, and returns those of them that a text does not say.
func (h *heldErrors) release(match func(heldError) bool, said string) (unsaid []heldError) {
	for _, e := range *h {
		if match(e) && !strings.Contains(said, e.message) {
			unsaid = append(unsaid, e)
		}
	}
	*h = slices.DeleteFunc(*h, match)
	return unsaid
}

// shorten puts each error in a result into its short form.
func (h *heldErrors) shorten(result *console.Buffer) {
	for _, e := range *h {
		result.Replace(e.message, e.short)
	}
}
