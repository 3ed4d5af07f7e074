package history

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"

	quickgzip "github.com/klauspost/compress/gzip"
	corev1 "k8s.io/api/core/v1"
)

// payloadKey is the entry of a record's Secret that holds its payload, as JSON in gzip in base64.
const payloadKey = "release"

// encodePayload compresses quickly, and as hard as Helm does only if the record would not fit otherwise.
func encodePayload[T any](value T) ([]byte, error) {
	var zipped bytes.Buffer
	zip := func(zipper io.WriteCloser) error {
		return errors.Join(json.NewEncoder(zipper).Encode(value), zipper.Close())
	}
	quick := quickZippers.Get().(*quickgzip.Writer) //nolint:forcetypeassert // the pool has no others
	defer quickZippers.Put(quick)
	quick.Reset(&zipped)
	err := zip(quick)
	if base64.StdEncoding.EncodedLen(zipped.Len()) > corev1.MaxSecretSize {
		zipped.Reset()
		best, _ := gzip.NewWriterLevel(&zipped, gzip.BestCompression) // the level is valid
		err = zip(best)
	}
	return base64.StdEncoding.AppendEncode(nil, zipped.Bytes()), err
}

// quickZippers keeps writers, each of which has a megabyte of tables.
var quickZippers = sync.Pool{New: func() any { return quickgzip.NewWriter(nil) }}

func decodePayload[T any](record *corev1.Secret) (value T, err error) {
	unzipped, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(record.Data[payloadKey])))
	if err == nil {
		err = json.NewDecoder(unzipped).Decode(&value)
	}
	return value, err
}

// CheckSize returns an error if the revision is more than its record can hold.
func (r *Revision) CheckSize() error {
	text, err := json.Marshal(r)
	if err != nil || len(text) < corev1.MaxSecretSize/2 { // that fits even if it does not compress at all
		return err
	}
	data, err := encodePayload(json.RawMessage(text))
	if err != nil || len(data) <= corev1.MaxSecretSize {
		return err
	}
	return fmt.Errorf("release %s/%s is too large for Helm's record: its chart, values and objects take %d KiB compressed, and a Secret holds %d; "+
		"leave files out with .helmignore, or split the chart", r.Namespace, r.Name, (len(data)+1023)>>10, corev1.MaxSecretSize>>10)
}
