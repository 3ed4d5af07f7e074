package archive

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"io"

	"github.com/klauspost/compress/zstd"
)

// maxWindow bounds the decoder's memory. It is also the zstd program's default
// bound; Zarf writes with a window of 8 MiB.
const maxWindow = 128 << 20

var (
	gzipMagic = []byte{0x1f, 0x8b}
	zstdMagic = []byte{0x28, 0xb5, 0x2f, 0xfd}
)

// decompress returns the tar stream in r, which is plain or zstd. The content
// decides which, and not the file's name.
func decompress(r io.Reader) (_ io.ReadCloser, compressed bool, err error) {
	buffered := bufio.NewReader(r)
	if !hasPrefix(buffered, zstdMagic) {
		return io.NopCloser(buffered), false, nil
	}
	decoder, err := zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxWindow), zstd.WithDecoderLowmem(false))
	if err != nil {
		return nil, true, err
	}
	return decoder.IOReadCloser(), true, nil
}

// decompressAny is like [decompress], and also reads gzip.
func decompressAny(r io.Reader) (io.ReadCloser, error) {
	buffered := bufio.NewReader(r)
	if hasPrefix(buffered, gzipMagic) {
		return gzip.NewReader(buffered)
	}
	stream, _, err := decompress(buffered)
	return stream, err
}

func hasPrefix(r *bufio.Reader, prefix []byte) bool {
	start, _ := r.Peek(len(prefix)) // the first read reports any error
	return bytes.Equal(start, prefix)
}

// contextReader fails once its context has ended.
type contextReader struct {
	ctx context.Context
	r   io.Reader
}

func (c contextReader) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.r.Read(p)
}

// countingReader knows how far it has read.
type countingReader struct {
	r io.Reader
	n int64
}

func (c *countingReader) Read(p []byte) (int, error) {
	n, err := c.r.Read(p)
	c.n += int64(n)
	return n, err
}
