package redact

import (
	"slices"
	"sort"
	"strings"
)

// gramSize is the length of the pieces by which texts are filtered.
const gramSize = 4

// gramFilter tells cheaply of most pieces that they were not added. Its zero value is empty.
type gramFilter struct{ bits *[1 << 10]uint64 }

// gramBit hashes the start of a text to 16 bits.
func gramBit(text string) uint32 {
	_ = text[gramSize-1]
	return (uint32(text[0]) | uint32(text[1])<<8 | uint32(text[2])<<16 | uint32(text[3])<<24) * 0x9e3779b1 >> 16
}

// add takes the start of a text.
func (f *gramFilter) add(text string) {
	if f.bits == nil {
		f.bits = new([1 << 10]uint64)
	}
	bit := gramBit(text)
	f.bits[bit/64] |= 1 << (bit % 64)
}

// skip returns a text from the first piece that may have been added, or "" if it has none.
func (f gramFilter) skip(text string) string {
	if f.bits == nil {
		return ""
	}
	for at := 0; at+gramSize <= len(text); at++ {
		if bit := gramBit(text[at : at+gramSize]); f.bits[bit/64]&(1<<(bit%64)) != 0 {
			return text[at:]
		}
	}
	return ""
}

// index finds any number of forms in one pass over a text, however many of them start alike. Its zero value is empty.
type index struct {
	root   node
	starts gramFilter
	// hasShort is set if a form is too short for the filter.
	hasShort bool
}

// node is a node of a radix tree. The labels on the way to it spell a form, if it has any classes.
type node struct {
	label    string
	children []node // in the order of their first bytes
	// first is the label's first byte, kept here so that a search among siblings follows no pointers.
	first   byte
	classes class
}

func (n *node) search(first byte) (at int, found bool) {
	at = sort.Search(len(n.children), func(i int) bool { return n.children[i].first >= first })
	return at, at < len(n.children) && n.children[at].first == first
}

func (x *index) add(form string, classes class) {
	switch {
	case form == "":
		return
	case len(form) < gramSize:
		x.hasShort = true
	default:
		x.starts.add(form)
	}
	n := &x.root
	for form != "" {
		at, found := n.search(form[0])
		if !found {
			n.children = slices.Insert(n.children, at, node{label: form, first: form[0]})
		}
		n = &n.children[at]
		shared := commonPrefix(n.label, form)
		if shared < len(n.label) {
			rest := node{label: n.label[shared:], first: n.label[shared], children: n.children, classes: n.classes}
			*n = node{label: n.label[:shared], first: n.first, children: append(make([]node, 0, 2), rest)}
		}
		form = form[shared:]
	}
	n.classes |= classes
}

// commonPrefix returns the number of bytes that two texts start with alike.
func commonPrefix(a, b string) (size int) {
	if strings.HasPrefix(b, a) {
		return len(a)
	}
	for size < len(b) && a[size] == b[size] {
		size++
	}
	return size
}

// find visits each place of a form of some classes, with those of them that it is in. The places may overlap.
func (x *index) find(text string, wanted class, visit func(span, class)) {
	for from := 0; from < len(text); from++ {
		if !x.hasShort {
			from = len(text) - len(x.starts.skip(text[from:]))
		}
		for n, to := &x.root, from; to < len(text); {
			at, found := n.search(text[to])
			if !found || !strings.HasPrefix(text[to:], n.children[at].label) {
				break
			}
			n = &n.children[at]
			to += len(n.label)
			if n.classes&wanted != 0 {
				visit(span{from, to}, n.classes&wanted)
			}
		}
	}
}
