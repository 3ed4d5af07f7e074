package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/decklog/decklog/daemon/diff"
	"github.com/decklog/decklog/events"
)

// NotPushed lists what a connected deploy has left for the cluster to fetch.
type NotPushed struct {
	Images       []string `json:"images,omitempty"`
	Repositories []string `json:"repositories,omitempty"`
}

func (n NotPushed) String() string {
	var parts []string
	if len(n.Images) > 0 {
		parts = append(parts, fmt.Sprintf("%s (%s)", Count(len(n.Images), "image"), firstOf(n.Images, strings.Clone)))
	}
	if len(n.Repositories) > 0 {
		parts = append(parts, fmt.Sprintf("%s (%s)", Count(len(n.Repositories), "git repo"), firstOf(n.Repositories, strings.Clone)))
	}
	return strings.Join(parts, " and ") + "; the deploy was a connected one, so the cluster must reach them where they are"
}

func size(bytes int64) string { return humanize.Bytes(uint64(max(bytes, 0))) }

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

// repositoryOf names a step's repository, which an abridged event lacks.
func repositoryOf(step events.Step) string {
	if step.Repository == nil {
		return "a git repository"
	}
	return step.Repository.Name
}

func refList(refs []events.Ref) string {
	return firstOf(refs, func(ref events.Ref) string { return fmt.Sprintf("%s at %.10s", ref.Name, ref.Hash) })
}

func allMoves(m events.Moves) []events.Move { return slices.Concat(m.Tags, m.Branches) }

func describeMove(m events.Move) string {
	short := func(hash string) string { return fmt.Sprintf("%.12s", strings.TrimPrefix(hash, "sha256:")) }
	return fmt.Sprintf("%s (%s -> %s)", m, cmp.Or(short(m.From), "none"), short(m.To))
}

func describePush(p diff.Push) string {
	switch text := p.Kind + " " + p.Name; {
	case p.Unknown:
		return text + ", unless the server has it"
	case p.Back:
		return text + ", back to " + cmp.Or(p.Digest, refList(p.Refs))
	case p.Kind == diff.Image:
		return fmt.Sprintf("%s, with %s to send", text, size(p.Bytes))
	default:
		return join(text, refList(p.Refs))
	}
}

func pushList(pushes []diff.Push) (all diffLines) {
	if len(pushes) > 0 {
		all.add('#', "These would be pushed:")
	}
	for _, p := range pushes {
		all.add('+', "%s", describePush(p))
	}
	return all
}
