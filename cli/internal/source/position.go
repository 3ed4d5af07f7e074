package source

import (
	"bytes"
	"errors"
	"fmt"
)

// position is a place in a file. Lines start at 1; 0 stands for the whole file.
type position struct {
	file string
	line int
}

func (p position) String() string {
	if p.line == 0 {
		return p.file
	}
	return fmt.Sprintf("%s:%d", p.file, p.line)
}

// errorf reports a fault at p. Messages read "cause; what to try".
func (p position) errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %w", p, fmt.Errorf(format, args...))
}

// positionOf returns the position of a byte of a file's text.
func positionOf(file string, text []byte, offset int) position {
	return position{file, 1 + bytes.Count(text[:offset], []byte("\n"))}
}

// origin says where a mapping and its keys were written. The decoder fills it
// in for every struct that embeds it.
type origin struct {
	position
	// lines holds the line of each key, and of each list item as "key[index]".
	lines map[string]int
}

func (o *origin) setOrigin(from origin) { *o = from }

// at returns the position of a key, or of the mapping if the key was left out.
func (o origin) at(key string) position {
	if line, ok := o.lines[key]; ok {
		return position{o.file, line}
	}
	return o.position
}

// atItem returns the position of an item of the list under key.
func (o origin) atItem(key string, index int) position { return o.at(itemKey(key, index)) }

func itemKey(key string, index int) string { return fmt.Sprintf("%s[%d]", key, index) }

// maxFaults is how many faults one error lists.
const maxFaults = 20

// faults collects what is wrong with a definition, so that one run reports it all.
type faults []error

func (f *faults) addf(at position, format string, args ...any) {
	*f = append(*f, at.errorf(format, args...))
}

func (f faults) err() error {
	if len(f) > maxFaults {
		return errors.Join(errors.Join(f[:maxFaults]...), fmt.Errorf("and %d more", len(f)-maxFaults))
	}
	return errors.Join(f...)
}
