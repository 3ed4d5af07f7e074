package push

import (
	"slices"
	"strings"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/filesystem"

	"github.com/decklog/decklog/events"
)

// clone is a git repository in a package. The caller closes it.
type clone struct{ *filesystem.Storage }

func openClone(gitDir string) clone {
	return clone{filesystem.NewStorageWithOptions(osfs.New(gitDir), cache.NewObjectLRU(32*cache.MiByte), filesystem.Options{KeepDescriptors: true, LargeObjectThreshold: 8 << 20})}
}

// ReadRefs lists the branches and tags of a repository.
func ReadRefs(gitDir string) (refs []events.Ref, err error) {
	c := openClone(gitDir)
	defer c.Close()
	all, err := c.IterReferences()
	if err != nil {
		return nil, err
	}
	err = all.ForEach(func(ref *plumbing.Reference) error {
		if ref.Type() != plumbing.HashReference || !ref.Name().IsBranch() && !ref.Name().IsTag() {
			return nil
		}
		refs = append(refs, events.Ref{Name: ref.Name().String(), Hash: ref.Hash().String()})
		return c.HasEncodedObject(ref.Hash())
	})
	slices.SortFunc(refs, func(a, b events.Ref) int { return strings.Compare(a.Name, b.Name) })
	return refs, err
}

func (c clone) has(hash plumbing.Hash) bool { return c.HasEncodedObject(hash) == nil }

// leadsTo reports whether one commit is in the history of another.
func (c clone) leadsTo(older, newer plumbing.Hash) (bool, error) {
	from, err := object.GetCommit(c, older)
	if err != nil {
		return false, err
	}
	to, err := object.GetCommit(c, newer)
	if err != nil {
		return false, err
	}
	return from.IsAncestor(to)
}
