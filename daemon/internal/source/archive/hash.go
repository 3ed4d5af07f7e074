package archive

import (
	"errors"
	"hash"
	"io"
	"sync"
)

const bufferCount, bufferSize = 4, 256 << 10

// buffers holds those that are free.
type buffers chan []byte

func newBuffers() buffers {
	free := make(buffers, bufferCount)
	for range bufferCount {
		free <- make([]byte, bufferSize)
	}
	return free
}

// hash reads on one core while it hashes on another. Each is about half the work of verifying an archive.
func (free buffers) hash(sum hash.Hash, r io.Reader) error {
	filled := make(chan []byte, bufferCount)
	var hashing sync.WaitGroup
	hashing.Go(func() {
		for buffer := range filled {
			sum.Write(buffer)
			free <- buffer[:bufferSize]
		}
	})
	defer hashing.Wait()
	defer close(filled)
	for {
		buffer := <-free
		n, err := r.Read(buffer)
		if filled <- buffer[:n]; errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}
