package podlog

import (
	"bufio"
	"errors"
	"io"
	"strings"
	"time"
)

const (
	// A longer line is dropped whole: cut, it could split a secret and hide it from the redactor.
	maxLine     = 64 << 10
	tooLongLine = "[a line too long to keep]"
)

// position is the place of a line in a container's log, by which a line that comes in two answers is shown once.
// A line's time alone would not do: lines may share one, and those of standard output and standard error may be out of order.
type position struct {
	// latest is the latest time of any line so far, and count the number of lines since the first with that time.
	latest time.Time
	count  int
}

// next returns the position of the following line, which has some time.
func (p position) next(at time.Time) position {
	if at.After(p.latest) {
		return position{at, 1}
	}
	return position{p.latest, p.count + 1}
}

func (p position) isAfter(other position) bool {
	return p.latest.After(other.latest) || p.latest.Equal(other.latest) && p.count > other.count
}

// readLines visits the lines of a log that was asked for with timestamps, until visit fails. A last line
// without a line end counts only if the log is complete, since the rest of a secret may be yet to come.
func readLines(log io.Reader, complete bool, visit func(at position, line string) error) error {
	reader := bufio.NewReaderSize(log, maxLine)
	for at := (position{}); ; {
		piece, err := reader.ReadSlice('\n')
		stamp, line := cutTimestamp(string(piece))
		for errors.Is(err, bufio.ErrBufferFull) {
			line = tooLongLine
			_, err = reader.ReadSlice('\n')
		}
		atEnd := errors.Is(err, io.EOF)
		switch {
		case err != nil && !atEnd:
			return err
		// The kubelet ends an answer with its own error, if it has one, without a timestamp or a line end.
		case atEnd && (!complete || stamp.IsZero()):
			return nil
		}
		at = at.next(stamp)
		if err := visit(at, strings.TrimRight(line, "\r\n")); err != nil || atEnd {
			return err
		}
	}
}

// cutTimestamp returns the zero time and the whole line, if that does not begin with a timestamp.
func cutTimestamp(line string) (time.Time, string) {
	first, rest, _ := strings.Cut(line, " ")
	stamp, err := time.Parse(time.RFC3339Nano, first)
	if err != nil {
		return time.Time{}, line
	}
	return stamp, rest
}
