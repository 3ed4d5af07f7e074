package source

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxFileSize limits a definition, a values file and a manifest.
const maxFileSize = 10 << 20

// readText returns a file's content as UTF-8 with LF line ends and no byte order
// mark, however it was saved. from is the place that names the file.
func readText(file string, from position) ([]byte, error) {
	at := position{file: file}
	info, err := os.Stat(file)
	switch {
	case err != nil:
		return nil, readError(file, from, err)
	case !info.Mode().IsRegular():
		return nil, from.errorf("%s is not a regular file; name each file by itself", file)
	case info.Size() > maxFileSize:
		return nil, at.errorf("the file is larger than the limit of %d MiB; split it or move bulk data out of it", maxFileSize>>20)
	}
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, readError(file, from, err)
	}
	return cleanText(file, text)
}

func cleanText(file string, text []byte) ([]byte, error) {
	at := position{file: file}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	if err != nil {
		return nil, at.errorf("the file's encoding is damaged; save it as UTF-8")
	}
	text = []byte(lineEnds.Replace(string(text)))
	for line := range bytes.Lines(text) {
		at.line++
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, at.errorf("this is not UTF-8 text; save the file as UTF-8")
		}
	}
	return text, nil
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func readError(file string, from position, err error) error {
	advice := "check the path, which starts at the definition's folder"
	if errors.Is(err, fs.ErrPermission) {
		advice = "check its permissions"
	} else if from.file == valuesFlag || from.file == file {
		advice = "check the path"
	}
	return from.errorf("cannot read %s: %w; %s", file, withoutPath(err), advice)
}

// withoutPath drops the system call and the path from an error, for messages
// that name the path themselves.
func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
