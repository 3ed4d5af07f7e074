package archive

import (
	"context"
	"io"
	"os"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// maxDecoders bounds the blobs that are read at once from a compressed file.
// Each decoder holds a window, and passes over all that the others read.
const maxDecoders = 3

// decoders reads parts of a zstd stream, which has no index. If they are
// asked for in order, no decoder ever has to start again.
type decoders struct {
	source *parts
	// turns holds a token for each decoder that is in use.
	turns chan struct{}

	mu   sync.Mutex
	idle []*countingReader
}

func newDecoders(source *parts) *decoders {
	return &decoders{source: source, turns: make(chan struct{}, maxDecoders)}
}

func (d *decoders) open(ctx context.Context, at extent) (io.ReadCloser, error) {
	select {
	case d.turns <- struct{}{}:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	stream, err := d.before(at.offset)
	if err != nil {
		<-d.turns
		return nil, err
	}
	return &decodedBlob{ctx: ctx, from: d, stream: stream, at: at}, nil
}

// before takes the idle decoder that is nearest before an offset, or else a new one.
func (d *decoders) before(offset int64) (*countingReader, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	best := -1
	for i, stream := range d.idle {
		if stream.n <= offset && (best < 0 || stream.n > d.idle[best].n) {
			best = i
		}
	}
	if best >= 0 {
		stream := d.idle[best]
		d.idle = slices.Delete(d.idle, best, best+1)
		return stream, nil
	}
	if len(d.idle)+len(d.turns) > maxDecoders {
		d.idle = slices.Delete(d.idle, 0, 1)
	}
	// Without goroutines of its own, it needs no closing. The scan has checked the stream.
	decoder, err := zstd.NewReader(d.source.reader(),
		zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxWindow), zstd.WithDecoderLowmem(false), zstd.IgnoreChecksum(true))
	return &countingReader{r: decoder}, err
}

// decodedBlob has a decoder until it is closed. As the body of a request, it may be closed during a read.
type decodedBlob struct {
	ctx  context.Context
	from *decoders
	at   extent

	mu     sync.Mutex
	stream *countingReader
	failed bool
}

func (b *decodedBlob) Read(buffer []byte) (int, error) {
	for {
		if n, err := b.step(buffer); n > 0 || err != nil || len(buffer) == 0 {
			return n, err
		}
	}
}

// step reads some of the blob, or passes over some of what comes before it.
func (b *decodedBlob) step(buffer []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.stream == nil {
		return 0, os.ErrClosed
	} else if b.ctx.Err() != nil {
		return 0, context.Cause(b.ctx)
	}
	gap, left := b.at.offset-b.stream.n, b.at.offset+b.at.size-b.stream.n
	if left == 0 {
		return 0, io.EOF
	} else if gap > 0 {
		left = gap
	}
	n, err := b.stream.Read(buffer[:min(int64(len(buffer)), left)])
	b.failed = b.failed || err != nil
	if gap > 0 {
		return 0, err
	}
	return n, err
}

func (b *decodedBlob) Close() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.stream == nil {
		return nil
	}
	b.from.mu.Lock()
	defer b.from.mu.Unlock()
	if !b.failed {
		b.from.idle = append(b.from.idle, b.stream)
	}
	b.stream = nil
	<-b.from.turns
	return nil
}
