package history

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A decision that needs more of an old revision than its outline asks here for a history that has it.

// Whole returns the history with all its revisions read.
func (h *History) Whole(ctx context.Context) (*History, error) {
	return h.with(ctx, func(outlined) bool { return true })
}

// WithClaimHolders returns the history with each revision read that mentions claims.
func (h *History) WithClaimHolders(ctx context.Context) (*History, error) {
	return h.with(ctx, func(o outlined) bool { return o.Claims })
}

// WithOpenHooks returns the whole history if a revision has started a hook and not seen it succeed, and otherwise the history as it is.
func (h *History) WithOpenHooks(ctx context.Context) (*History, error) {
	open := slices.ContainsFunc(h.Revisions, (*Revision).hasOpenHooks) || slices.ContainsFunc(h.outlined, func(o outlined) bool { return o.OpenHooks })
	return h.with(ctx, func(outlined) bool { return open })
}

// WithRepeated returns the history with those revisions read that [History.ContentOf] a revision rests on.
func (h *History) WithRepeated(ctx context.Context, r *Revision) (_ *History, err error) {
	if len(h.outlined) == 0 {
		return h, nil
	}
	digests := r.digests()
	for _, record := range h.Records() {
		version := versionOf(record.Labels)
		if version >= r.Version {
			break
		}
		h, err = h.with(ctx, func(o outlined) bool { return o.UID == record.UID && mayBeSameState(o.Outline, digests) })
		if err != nil {
			return nil, err
		}
		if earlier := h.Numbered(version); earlier != nil && sameState(earlier, r) {
			return h.WithRepeated(ctx, earlier)
		}
	}
	return h, nil
}

// with returns the history with some more revisions read. The two share the others.
func (h *History) with(ctx context.Context, match func(outlined) bool) (*History, error) {
	if !slices.ContainsFunc(h.outlined, match) {
		return h, nil
	}
	wider := &History{Name: h.Name, Revisions: slices.Clone(h.Revisions), Corrupt: slices.Clone(h.Corrupt), store: h.store}
	var records []metav1.ObjectMeta
	for _, o := range h.outlined {
		if match(o) {
			records = append(records, o.record)
		} else {
			wider.outlined = append(wider.outlined, o)
		}
	}
	_, err := h.store.readInto(ctx, wider, records)
	return wider, err
}
