package events

import "fmt"

// Link ties an event to the previous one about its cluster, so that the events of one cluster are a chain
// even where those of others are withheld. It is empty in the events of versions that did not write it.
type Link string

// The links that need no number and no hash.
const (
	// LinkPrev stands for the event just before, whose hash is in Prev.
	LinkPrev Link = "prev"
	// LinkNone marks a ledger's first event about a cluster.
	LinkNone Link = "none"
)

// LinkTo returns the link to an earlier event, for the event that follows a ledger's head.
func LinkTo(earlier, head Head) Link {
	switch earlier {
	case Head{}:
		return LinkNone
	case head:
		return LinkPrev
	}
	return Link(fmt.Sprintf("%d:%s", earlier.Seq, earlier.Hash))
}

// Linked returns the event that e is linked to, which is zero for [LinkNone]. It reports false if e has no link to read.
func (e Event) Linked() (Head, bool) {
	switch e.Link {
	case "":
		return Head{}, false
	case LinkNone:
		return Head{}, true
	case LinkPrev:
		return Head{Seq: e.Seq - 1, Hash: e.Prev}, true
	}
	mark, err := ParseMark(string(e.Link))
	return mark.Head, err == nil && mark.Head.Seq > 0
}
