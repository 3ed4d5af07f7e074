package phrase

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/decklog/decklog/daemon/diff"
	"github.com/decklog/decklog/events"
)

func pushedOrFound(found bool) string {
	if found {
		return "found, after the owner's death,"
	}
	return "pushed"
}

func describeImagePushed(p events.ImagePushed) string {
	name, _, _ := strings.Cut(p.Name, "@")
	text := fmt.Sprintf("%s %s (%s) as %s", pushedOrFound(p.Found), name, p.Digest, strings.Join(p.As, " and "))
	if p.Found {
		return text
	}
	return fmt.Sprintf("%s, sending %s of its %s", text, size(p.Sent), size(p.Size))
}

// Repository names a step's repository, which an abridged event lacks.
func Repository(step events.Step) string {
	if step.Repository == nil {
		return "a git repository"
	}
	return step.Repository.Name
}

func refList(refs []events.Ref) string {
	return FirstOf(refs, func(ref events.Ref) string { return fmt.Sprintf("%s at %.10s", ref.Name, ref.Hash) })
}

// AllMoves lists the moves of tags, and then those of branches.
func AllMoves(m events.Moves) []events.Move { return slices.Concat(m.Tags, m.Branches) }

func describeMove(m events.Move) string {
	short := func(hash string) string { return fmt.Sprintf("%.12s", strings.TrimPrefix(hash, "sha256:")) }
	return fmt.Sprintf("%s (%s -> %s)", m, cmp.Or(short(m.From), "none"), short(m.To))
}

// Push says what a push would send.
func Push(p diff.Push) string {
	switch text := p.Kind + " " + p.Name; {
	case p.Unknown:
		return text + ", unless the server has it"
	case p.Back:
		return text + ", back to " + cmp.Or(p.Digest, refList(p.Refs))
	case p.Kind == diff.Image:
		return fmt.Sprintf("%s, with %s to send", text, size(p.Bytes))
	default:
		return Join(text, refList(p.Refs))
	}
}

func size(bytes int64) string { return humanize.Bytes(uint64(max(bytes, 0))) }
