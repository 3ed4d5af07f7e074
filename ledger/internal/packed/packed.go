// Package packed encodes what is derived from events and kept only to save time. It is small and quick to read.
package packed

import (
	"bytes"
	"encoding/gob"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// maxSize bounds what a value may unpack to.
const maxSize = 64 << 20

var (
	// compressors is a pool, so that a daemon which seldom packs anything does not keep the megabytes of one.
	compressors  sync.Pool
	decompressor = sync.OnceValues(func() (*zstd.Decoder, error) { return zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxSize)) })
)

// Encode packs the exported fields of a value.
func Encode[T any](value *T) (_ []byte, err error) {
	encoder, pooled := compressors.Get().(*zstd.Encoder)
	if !pooled {
		if encoder, err = zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20)); err != nil {
			return nil, err
		}
	}
	defer compressors.Put(encoder)
	var plain bytes.Buffer
	if err := gob.NewEncoder(&plain).Encode(value); err != nil {
		return nil, err
	}
	return encoder.EncodeAll(plain.Bytes(), nil), nil
}

// Decode unpacks a value. It returns a zero one for data that it cannot read, since that can be derived again.
func Decode[T any](data []byte) *T {
	decoder, err := decompressor()
	if err != nil {
		return new(T)
	}
	value := new(T)
	if plain, err := decoder.DecodeAll(data, nil); err != nil || gob.NewDecoder(bytes.NewReader(plain)).Decode(value) != nil {
		return new(T)
	}
	return value
}
