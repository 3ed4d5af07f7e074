package history

import (
	"bytes"
	"compress/flate"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"sync"

	jsonv2 "github.com/go-json-experiment/json"
	json "github.com/go-json-experiment/json/v1"
	quickflate "github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"helm.sh/helm/v3/pkg/release"
	corev1 "k8s.io/api/core/v1"
)

// A record is written several times, and only its status and its hooks' runs differ. So its payload starts with the
// chart, the values and the manifest, which are compressed once, and each write adds the rest to the same gzip stream.

// payloadKey is the entry of a record's Secret that holds its payload, as JSON in gzip in base64.
const payloadKey = "release"

// compression is how hard a payload is compressed.
type compression int

const (
	quick compression = iota
	// thorough is as in Helm, and is for a record that would not fit otherwise.
	thorough
	compressions
)

// gzipHeader says that deflate follows, and gives no name, time or operating system.
var gzipHeader = []byte{0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff}

// gzipStream is the start of a gzip file, or all of it but the trailer.
type gzipStream struct {
	deflated []byte
	// checksum and size are those of the text so far.
	checksum uint32
	size     int
}

// quickWriters keeps writers, each of which has a megabyte of tables.
var quickWriters = sync.Pool{New: func() any {
	w, _ := quickflate.NewWriter(nil, quickflate.DefaultCompression) // the level is valid
	return w
}}

// with returns the stream with some more text, after which it ends if last is set.
func (s gzipStream) with(text []byte, how compression, last bool) gzipStream {
	out := bytes.NewBuffer(slices.Clip(s.deflated))
	var w interface {
		io.WriteCloser
		Flush() error
	}
	if how == thorough {
		w, _ = flate.NewWriter(out, flate.BestCompression) // the level is valid
	} else {
		pooled := quickWriters.Get().(*quickflate.Writer) //nolint:forcetypeassert // the pool has no others
		defer quickWriters.Put(pooled)
		pooled.Reset(out)
		w = pooled
	}
	// A buffer takes every write. Flushing ends on a whole byte, where another writer's blocks can follow.
	_, _ = w.Write(text)
	if last {
		_ = w.Close()
	} else {
		_ = w.Flush()
	}
	return gzipStream{out.Bytes(), crc32.Update(s.checksum, crc32.IEEETable, text), s.size + len(text)}
}

// payload ends the stream with some text, and returns it as a record holds it.
func (s gzipStream) payload(rest []byte, how compression) []byte {
	s = s.with(rest, how, true)
	file := slices.Concat(gzipHeader, s.deflated)
	file = binary.LittleEndian.AppendUint32(file, s.checksum)
	file = binary.LittleEndian.AppendUint32(file, uint32(s.size)) //nolint:gosec // gzip keeps the size modulo 2^32
	return base64.StdEncoding.AppendEncode(nil, file)
}

// fitting returns the payload under the quickest compression with which it fits into a Secret, or else the smallest.
func fitting(encode func(compression) ([]byte, error)) ([]byte, error) {
	data, err := encode(quick)
	if err == nil && len(data) > corev1.MaxSecretSize {
		return encode(thorough)
	}
	return data, err
}

// compressFixed starts a payload with the fields of a release that never change. It leaves the JSON object open.
func compressFixed(rel *release.Release, how compression) (gzipStream, error) {
	text, err := json.Marshal(release.Release{Chart: rel.Chart, Config: rel.Config, Manifest: rel.Manifest})
	if err != nil {
		return gzipStream{}, err
	}
	return gzipStream{}.with(bytes.TrimSuffix(text, []byte("}")), how, false), nil
}

// encode returns the revision's payload. Its outlines, receipts and extra keys, which it can do without, are left out if they do not fit.
func (r *Revision) encode() ([]byte, error) {
	rest := Revision{Release: new(*r.Release), Extras: r.Extras}
	rest.Chart, rest.Config, rest.Manifest = nil, nil, ""
	encode := func(how compression) ([]byte, error) {
		fixed, fixedErr := r.fixed[how]()
		text, err := json.Marshal(rest)
		if err := errors.Join(fixedErr, err); err != nil {
			return nil, err
		}
		if text = text[len("{"):]; fixed.size > len("{") {
			text = append([]byte(","), text...)
		}
		return fixed.payload(text, how), nil
	}
	data, err := fitting(encode)
	if len(data) > corev1.MaxSecretSize && len(rest.Earlier)+len(rest.Receipts)+len(rest.ExtraKeys) > 0 {
		rest.Earlier, rest.Receipts, rest.ExtraKeys = nil, nil, nil
		return fitting(encode)
	}
	return data, err
}

// asHelmReads has JSON read as by encoding/json, but in one pass.
var asHelmReads = jsonv2.JoinOptions(json.DefaultOptionsV1(), json.ReportErrorsWithLegacySemantics(false))

func decodePayload[T any](record *corev1.Secret) (value T, _ error) {
	zipped, err := base64.StdEncoding.AppendDecode(nil, record.Data[payloadKey])
	if err != nil {
		return value, err
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(zipped))
	if err != nil {
		return value, err
	}
	const usualRatio = 8
	text := bytes.NewBuffer(make([]byte, 0, usualRatio*len(zipped)))
	if _, err := io.Copy(text, unzipped); err != nil { //nolint:gosec // a Secret's size bounds it
		return value, err
	}
	err = jsonv2.Unmarshal(text.Bytes(), &value, asHelmReads)
	return value, err
}

// CheckSize returns an error if the revision is more than its record can hold.
func (r *Revision) CheckSize() error {
	data, err := r.encode()
	if err != nil || len(data) <= corev1.MaxSecretSize {
		return err
	}
	return fmt.Errorf("release %s/%s is too large for Helm's record: its chart, values and objects take %d KiB compressed, and a Secret holds %d; "+
		"leave files out with .helmignore, or split the chart", r.Namespace, r.Name, (len(data)+1023)>>10, corev1.MaxSecretSize>>10)
}
