package scope

import "strings"

// Paths is a set of paths of values, such as .web.replicas, held as a tree of their keys.
type Paths struct {
	isMember bool
	below    map[string]*Paths
}

// PathsOf returns the set of some paths.
func PathsOf(paths []string) *Paths {
	root := &Paths{}
	for _, path := range paths {
		at := root
		for _, key := range keysOf(path) {
			if at.below == nil {
				at.below = map[string]*Paths{}
			}
			if at.below[key] == nil {
				at.below[key] = &Paths{}
			}
			at = at.below[key]
		}
		at.isMember = true
	}
	return root
}

// Covers reports whether a path is a member, or is below one.
func (p *Paths) Covers(path string) bool {
	end := p.follow(path)
	return end != nil && end.isMember
}

// Overlaps reports whether a path is a member, or is below or above one.
func (p *Paths) Overlaps(path string) bool { return p.follow(path) != nil }

// follow returns the first member on the way along a path, or else where the path ends. It is nil if the path leaves the tree.
func (p *Paths) follow(path string) *Paths {
	for _, key := range keysOf(path) {
		if p = p.below[key]; p == nil || p.isMember {
			break
		}
	}
	return p
}

// keysOf splits a path. The first key is empty if it starts with a dot, and the top level has no other.
func keysOf(path string) []string { return strings.Split(strings.TrimSuffix(path, "."), ".") }
