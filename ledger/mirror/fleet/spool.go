package fleet

import (
	"bufio"
	"fmt"
	"os"
	"sync"
)

// spool keeps the events of a [Fleet] in a temporary file, which has no name
// and so goes with the process. Its zero value is empty.
type spool struct {
	mu     sync.Mutex
	file   *os.File
	buffer *bufio.Writer
	size   int64
}

// add returns the offset of what it has stored.
func (s *spool) add(stored []byte) (offset int64, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "decklog-stream-"); err != nil {
			return 0, spoolError(err)
		}
		_ = os.Remove(s.file.Name()) // at worst it is left behind
		s.buffer = bufio.NewWriterSize(s.file, 256<<10)
	}
	offset = s.size
	s.size += int64(len(stored))
	_, err = s.buffer.Write(stored)
	return offset, spoolError(err)
}

func (s *spool) read(offset int64, size uint32) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if offset+int64(size) > s.size-int64(s.buffer.Buffered()) {
		if err := s.buffer.Flush(); err != nil {
			return nil, spoolError(err)
		}
	}
	stored := make([]byte, size)
	_, err := s.file.ReadAt(stored, offset)
	return stored, spoolError(err)
}

func spoolError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("keep the stream's events in a temporary file: %w; set TMPDIR to a folder with room for them", err)
}
