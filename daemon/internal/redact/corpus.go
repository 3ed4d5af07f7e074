package redact

import (
	"bytes"
	"index/suffixarray"
	"strings"
)

const (
	// memberEnd follows each member of a corpus. No valid UTF-8 holds it.
	memberEnd = 0xff
	// scansPerIndex is about how many scans of a text take as long as making its suffix array.
	scansPerIndex = 100
)

// corpus tells whether a text is a part of any of its members. It scans them until that has cost as much as indexing
// them would, so neither few questions nor many cost more than in proportion. Its zero value is empty.
type corpus struct {
	members set
	joined  []byte
	grams   gramFilter
	// suffixes covers the first indexed bytes of joined, and scanned counts those that were read for want of it.
	suffixes         *suffixarray.Index
	indexed, scanned int
}

func (c *corpus) add(member string) {
	if c.members[member] {
		return
	}
	c.members.add(member)
	c.joined = append(append(c.joined, member...), memberEnd)
	for at := range len(member) - gramSize + 1 {
		c.grams.add(member[at:])
	}
}

func (c *corpus) isEmpty() bool { return len(c.joined) == 0 }

// hasPart reports whether a member contains a text, which is not empty.
func (c *corpus) hasPart(text string) bool {
	if len(text) >= gramSize && c.grams.skip(text[:gramSize]) == "" || strings.IndexByte(text, memberEnd) >= 0 {
		return false
	}
	if c.scanned > scansPerIndex*len(c.joined) {
		c.suffixes = suffixarray.New(c.joined)
		c.indexed, c.scanned = len(c.joined), 0
	}
	part, recent := []byte(text), c.joined[c.indexed:]
	if c.suffixes != nil && len(c.suffixes.Lookup(part, 1)) > 0 {
		return true
	}
	c.scanned += len(recent)
	return bytes.Contains(recent, part)
}

// set is a set of texts. Its zero value is empty.
type set map[string]bool

func (s *set) add(texts ...string) {
	if *s == nil {
		*s = set{}
	}
	for _, text := range texts {
		(*s)[text] = true
	}
}
