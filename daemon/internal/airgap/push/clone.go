package push

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/revlist"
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

// isShallow reports whether the clone lacks the parent of a commit. Git's own mark cannot tell, as Zarf's clone of a shallow repository has none.
func (c clone) isShallow() bool {
	stored, err := c.IterEncodedObjects(plumbing.CommitObject)
	if err != nil {
		return false
	}
	err = object.NewCommitIter(c, stored).ForEach(func(commit *object.Commit) error {
		for _, parent := range commit.ParentHashes {
			if !c.has(parent) {
				return plumbing.ErrObjectNotFound
			}
		}
		return nil
	})
	return errors.Is(err, plumbing.ErrObjectNotFound)
}

// objectsFor lists the objects that some commands need, and that the server's refs do not have.
func (c clone) objectsFor(commands []*packp.Command, theirs map[string]plumbing.Hash) ([]plumbing.Hash, error) {
	var wanted []plumbing.Hash
	for _, command := range commands {
		wanted = append(wanted, command.New)
	}
	objects, err := revlist.Objects(c, wanted, slices.Collect(maps.Values(theirs)))
	return objects, c.explain(err)
}

// explain says why the clone lacks an object, and returns any other error as it is.
func (c clone) explain(err error) error {
	switch {
	case !errors.Is(err, plumbing.ErrObjectNotFound):
		return err
	case c.isShallow():
		return errors.New("the package holds a shallow clone of the repository, and a push needs the history that it lacks; " +
			"build the package from a repository that has all of it (git fetch --unshallow)")
	}
	return errors.New("the package's copy of the repository lacks some of its objects; build the package again")
}
