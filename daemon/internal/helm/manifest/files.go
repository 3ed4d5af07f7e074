package manifest

import (
	"cmp"

	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/events"
)

// File is a file of YAML documents that is parsed only if its objects are asked for.
type File struct {
	name   string
	data   []byte
	parser *Parser
}

// File returns a file that the parser will read.
func (p *Parser) File(name string, data []byte) File { return File{name, data, p} }

// Files is some files in their order.
type Files []File

// Objects parses the files.
func (files Files) Objects() Manifest {
	each, errs := object.Map(files, func(f File) (Manifest, error) { return f.parser.Parse(f.name, string(f.data)), nil })
	all := Join(each...)
	all.Err = cmp.Or(all.Err, cmp.Or(errs...))
	return all
}

// Digest names the content of the files.
func (files Files) Digest() string {
	var digests []byte
	for _, f := range files {
		digests = append(digests, events.Hash(f.data)...)
	}
	return events.Hash(digests)
}
