package flagvalue

import (
	"errors"
	"strconv"

	"github.com/decklog/decklog/events"
)

// HistoryMax is a policy's HistoryMax as a flag. As in Helm, 0 there keeps every revision.
type HistoryMax int

// Set takes a number of revisions.
func (h *HistoryMax) Set(text string) error {
	n, err := strconv.Atoi(text)
	switch {
	case err != nil, n < 0:
		return errors.New("give a number of revisions, or 0 to keep all")
	case n == 0:
		n = -1
	}
	*h = HistoryMax(n)
	return nil
}

// String returns the number of revisions that are kept.
func (h *HistoryMax) String() string {
	return strconv.Itoa(events.Policy{HistoryMax: int(*h)}.RevisionsKept())
}

// Type names the value in the help.
func (*HistoryMax) Type() string { return "int" }
