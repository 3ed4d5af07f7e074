package push

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/decklog/decklog/daemon/internal/distribution"
	"github.com/decklog/decklog/daemon/internal/refusal"
	"github.com/decklog/decklog/events"
)

// resolve returns the digest that a tag or a digest stands for in a repository, or "" if it is not there.
func (r *Registry) resolve(ctx context.Context, repository, reference string) (digest string, err error) {
	err = r.Retry.do(ctx, func() error {
		found, err := r.client.Repository(repository).Resolve(ctx, reference)
		digest = found.String()
		return err
	})
	return digest, err
}

// putManifest stores a manifest under a reference. A registry with immutable tags refuses even to repeat a write, as after a lost answer.
func (r *Registry) putManifest(ctx context.Context, repository, reference string, m distribution.Manifest) error {
	repo := r.client.Repository(repository)
	return r.Retry.do(ctx, func() error {
		err := repo.PutManifest(ctx, reference, m)
		if refusal.As(err) != nil && refusal.Pause(err) == 0 && !lacksBlobs(err) {
			if stored, _ := repo.Resolve(ctx, reference); stored == m.Digest {
				return nil
			}
		}
		return err
	})
}

// lacksBlobs reports whether a registry has refused a manifest for want of a blob.
func lacksBlobs(err error) bool { return refusal.HasCode(err, "MANIFEST_BLOB_UNKNOWN", "BLOB_UNKNOWN") }

// movesAt returns the moves that give an image all the tags of its target. Some registries
// deny a look at a tag that does not exist, so that counts as its absence if mayRead shows the right to read the repository.
func (r *Registry) movesAt(ctx context.Context, t target, image events.Image, mayRead func() bool) (moves []events.Move, err error) {
	for _, tag := range t.references {
		if tag == image.Digest {
			continue
		}
		current, err := r.resolve(ctx, t.repository, tag)
		if absent := distribution.IsDenied(err) && mayRead(); err != nil && !absent {
			return nil, err
		}
		if current != image.Digest {
			moves = append(moves, events.Move{Repository: t.repository, Name: tag, From: current, To: image.Digest, Image: image.Name})
		}
	}
	return moves, nil
}

// MovesTo returns the moves that give some images their tags again. It also names the images that the registry has lost, or a part of which.
func (r *Registry) MovesTo(ctx context.Context, images []events.Image) (moves []events.Move, lost []string, err error) {
	targets, err := targetsOf(r.Address, images)
	if err != nil {
		return nil, nil, err
	}
	needed, whole := make([][]events.Move, len(images)), make([]bool, len(images))
	err = each(ctx, len(images), func(ctx context.Context, i int) (err error) {
		if whole[i], err = r.isWhole(ctx, targets[i].repository, images[i].Digest); whole[i] {
			needed[i], err = r.movesAt(ctx, targets[i], images[i], func() bool { return true })
		}
		return err
	})
	if err != nil {
		return nil, nil, r.named(err)
	}
	for i, image := range images {
		if !whole[i] {
			lost = append(lost, fmt.Sprintf("%s (%s)", image.Name, image.Digest))
		}
	}
	return slices.Concat(needed...), lost, nil
}

func (r *Registry) manifest(ctx context.Context, repository, digest string) (m distribution.Manifest, err error) {
	err = r.Retry.do(ctx, func() (err error) {
		m, err = r.client.Repository(repository).Manifest(ctx, digest)
		return err
	})
	return m, err
}

// isWhole reports whether the registry has a manifest and all that it lists, but for the blobs that nodes fetch from elsewhere.
func (r *Registry) isWhole(ctx context.Context, repository, digest string) (bool, error) {
	m, err := r.manifest(ctx, repository, digest)
	if distribution.IsNotFound(err) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	children, blobs, err := partsOf(m)
	if err != nil {
		return false, err
	}
	for _, child := range children {
		if whole, err := r.isWhole(ctx, repository, child.Digest.String()); !whole {
			return false, err
		}
	}
	for _, blob := range blobs {
		if has, err := r.hasBlob(ctx, repository, blob, false); err != nil || !has && len(blob.URLs) == 0 {
			return false, err
		}
	}
	return true, nil
}

// Resolve returns those of some images, given by their full names, that the registry has under the names that Zarf's agent uses.
func (r *Registry) Resolve(ctx context.Context, names []string) ([]events.Image, error) {
	images := make([]events.Image, len(names))
	err := each(ctx, len(names), func(ctx context.Context, i int) error {
		t, err := targetOf(r.Address, names[i])
		if err == nil {
			images[i].Name = names[i]
			images[i].Digest, err = r.resolve(ctx, t.repository, t.references[0])
		}
		return err
	})
	return slices.DeleteFunc(images, func(image events.Image) bool { return image.Digest == "" }), r.named(err)
}

// Move points tags at manifests that the registry has. It makes every move that it can, and returns those that were still to be made.
func (r *Registry) Move(ctx context.Context, moves []events.Move) (due []events.Move, _ error) {
	sent, faults := make([]bool, len(moves)), make([]error, len(moves))
	_ = each(ctx, len(moves), func(ctx context.Context, i int) (err error) {
		if sent[i], err = r.moveTag(ctx, moves[i]); err != nil {
			faults[i] = fmt.Errorf("tag %s: %w", moves[i], err)
		}
		return nil
	})
	for i, move := range moves {
		if sent[i] {
			due = append(due, move)
		}
	}
	return due, r.named(errors.Join(faults...))
}

func (r *Registry) moveTag(ctx context.Context, move events.Move) (sent bool, _ error) {
	current, err := r.resolve(ctx, move.Repository, move.Name)
	if err != nil {
		return false, err
	}
	if due, err := isDue(move, current); !due {
		return false, err
	}
	manifest, err := r.manifest(ctx, move.Repository, move.To)
	if distribution.IsNotFound(err) {
		return false, fmt.Errorf("its earlier image %s is gone", move.To)
	} else if err != nil {
		return false, err
	}
	return true, r.putManifest(ctx, move.Repository, move.Name, manifest)
}

// isDue reports whether a move is still to be made, given where its name stands. One that somebody else has moved is theirs.
func isDue(move events.Move, current string) (bool, error) {
	switch current {
	case move.To:
		return false, nil
	case move.From, "":
		return true, nil
	}
	return false, permanent{fmt.Errorf("somebody else has moved it to %s, where it stays", current)}
}
