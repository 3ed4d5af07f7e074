// Package localfile reads the text files of a source, however an editor saved them, with errors that say what to try.
package localfile

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/decklog/decklog/daemon/internal/source/diag"
)

// MaxSize limits a definition, a values file and a manifest.
const MaxSize = 10 << 20

// ReadText returns a file's content as UTF-8 with LF line ends and no byte order
// mark, however it was saved. from is the place that names the file.
func ReadText(file string, from diag.Position) ([]byte, error) {
	at := diag.Position{File: file}
	info, err := os.Stat(file)
	switch {
	case err != nil:
		return nil, ReadError(file, from, err)
	case !info.Mode().IsRegular():
		return nil, from.Errorf("%s is not a regular file; name each file by itself", file)
	case info.Size() > MaxSize:
		return nil, at.Errorf("the file is larger than the limit of %d MiB; split it or move bulk data out of it", MaxSize>>20)
	}
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, ReadError(file, from, err)
	}
	return CleanText(file, text)
}

// CleanText is [ReadText] for content that has been read already.
func CleanText(file string, text []byte) ([]byte, error) {
	at := diag.Position{File: file}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	if err != nil {
		return nil, at.Errorf("the file's encoding is damaged; save it as UTF-8")
	}
	text = []byte(lineEnds.Replace(string(text)))
	for line := range bytes.Lines(text) {
		at.Line++
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, at.Errorf("this is not UTF-8 text; save the file as UTF-8")
		}
	}
	return text, nil
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// ReadError explains why a file cannot be read. from is the place, or the flag, that names the file.
func ReadError(file string, from diag.Position, err error) error {
	advice := "check the path, which starts at the definition's folder"
	if errors.Is(err, fs.ErrPermission) {
		advice = "check its permissions"
	} else if strings.HasPrefix(from.File, "--") || from.File == file {
		advice = "check the path"
	}
	return from.Errorf("cannot read %s: %w; %s", file, WithoutPath(err), advice)
}

// WithoutPath drops the system call and the path from an error, for messages
// that name the path themselves.
func WithoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// MayExist is false only for a definite "not found", so that reading the file
// reports any other trouble.
func MayExist(file string) bool {
	_, err := os.Lstat(file)
	return !os.IsNotExist(err)
}

// Same reports whether two paths lead to one file.
func Same(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
