package archive

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// FirstPart ends the name of a split archive's first file, which describes the others.
const FirstPart = ".part000"

// parts is an archive in one file or in several. They are only ever read.
type parts struct {
	files []*os.File
	// ends holds the offset in the whole at which each file ends.
	ends []int64
}

// openParts opens an archive, and checks the SHA-256 that the user and its first part give, if any.
func openParts(ctx context.Context, path, shasum string) (_ *parts, err error) {
	p := &parts{}
	defer func() {
		if err != nil {
			p.close()
		}
	}()
	var listed string
	if strings.HasSuffix(path, FirstPart) {
		listed, err = p.addSplit(path)
	} else {
		err = p.add(path)
	}
	if err != nil || listed+shasum == "" {
		return p, err
	}

	hash := sha256.New()
	if err := newBuffers().hash(hash, contextReader{ctx, p.reader()}); err != nil {
		return nil, withoutPath(err)
	}
	switch sum := hex.EncodeToString(hash.Sum(nil)); {
	case listed != "" && !strings.EqualFold(sum, listed):
		return nil, errors.New("its parts together do not have the SHA-256 that this one lists; one is damaged or from another build, so copy them again")
	case shasum != "" && !strings.EqualFold(sum, shasum):
		return nil, fmt.Errorf("its SHA-256 is %s, which is not that of --shasum; get the right file, or correct the flag", sum)
	}
	return p, nil
}

func (p *parts) add(path string) error {
	file, err := openRegular(path)
	if err != nil {
		return withoutPath(err)
	}
	p.files = append(p.files, file)
	info, err := file.Stat()
	if err == nil {
		p.ends = append(p.ends, p.size()+info.Size())
	}
	return withoutPath(err)
}

// addSplit adds the parts that a first one describes, and returns the SHA-256 that it lists.
func (p *parts) addSplit(first string) (string, error) {
	file, err := openRegular(first)
	if err != nil {
		return "", withoutPath(err)
	}
	defer file.Close()
	var listed struct {
		Sha256Sum string
		Bytes     int64
		Count     int
	}
	if json.NewDecoder(io.LimitReader(file, maxText)).Decode(&listed) != nil || listed.Count < 1 || listed.Sha256Sum == "" {
		return "", errors.New("it does not describe the parts of a split archive; copy it again")
	}
	for number := 1; number <= listed.Count; number++ {
		path := fmt.Sprintf("%s.part%03d", strings.TrimSuffix(first, FirstPart), number)
		if err := p.add(path); err != nil {
			return "", fmt.Errorf("part %d of %d, %s: %w; put all the parts in one folder", number, listed.Count, filepath.Base(path), err)
		}
	}
	if p.size() != listed.Bytes {
		return "", fmt.Errorf("its parts have %d bytes together, and should have %d%s; copy them again", p.size(), listed.Bytes, p.oddOne())
	}
	return listed.Sha256Sum, nil
}

// oddOne names the part that is likely to be cut, given that all but the last are of one size.
func (p *parts) oddOne() string {
	sizeOf := func(i int) int64 { return p.ends[i] - p.start(i) }
	var full int64
	for i := range p.files {
		full = max(full, sizeOf(i))
	}
	odd := 0
	for odd < len(p.files)-1 && sizeOf(odd) == full {
		odd++
	}
	return ", so " + filepath.Base(p.files[odd].Name()) + " may be cut"
}

func (p *parts) start(i int) int64 {
	if i == 0 {
		return 0
	}
	return p.ends[i-1]
}

func (p *parts) size() int64 { return p.start(len(p.ends)) }

func (p *parts) reader() io.Reader { return io.NewSectionReader(p, 0, p.size()) }

// ReadAt implements [io.ReaderAt] for the whole.
func (p *parts) ReadAt(buffer []byte, offset int64) (read int, err error) {
	for i, file := range p.files {
		if at := offset + int64(read); at < p.ends[i] && read < len(buffer) {
			n, err := file.ReadAt(buffer[read:min(int64(len(buffer)), p.ends[i]-offset)], at-p.start(i))
			if read += n; errors.Is(err, io.EOF) {
				return read, fmt.Errorf("%s has been cut short since it was opened; leave it alone until the deploy ends", file.Name())
			} else if err != nil {
				return read, withoutPath(err)
			}
		}
	}
	if read < len(buffer) {
		return read, io.EOF
	}
	return read, nil
}

func (p *parts) close() {
	for _, file := range p.files {
		_ = file.Close()
	}
}
