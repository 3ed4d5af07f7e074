package helm

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"strconv"
	"sync"
	"time"

	quickgzip "github.com/klauspost/compress/gzip"
	"helm.sh/helm/v3/pkg/release"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/decklog/decklog/events"
)

// applyMethod is how a revision's objects were applied.
type applyMethod string

// Helm 3 knows only the client's side, and writes no method.
const (
	clientSide applyMethod = "csa"
	serverSide applyMethod = "ssa"
)

// payload is the content of one of Helm's records.
type payload struct {
	*release.Release
	extras
}

// extras is the part of a payload that Helm 3's driver would drop.
type extras struct {
	Method    applyMethod     `json:"apply_method,omitempty"`
	Sensitive sensitivePlaces `json:"decklog_sensitive,omitzero"`
	Inherited inheritedValues `json:"decklog_inherited,omitzero"`
	Inputs    inputsDigest    `json:"decklog_inputs,omitempty"`
	// Adopted lists the objects that the revision took over, for a home that finds it before the package secret has them.
	Adopted []events.Object `json:"decklog_adopted,omitempty"`
}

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

func recordName(name string, version int) string {
	return fmt.Sprintf("sh.helm.release.v1.%s.v%d", name, version)
}

// newRecord returns a revision's Secret, with the present time in one of its labels.
func newRecord(p payload, timeLabel string) (*corev1.Secret, error) {
	labels := map[string]string{}
	maps.Copy(labels, p.Labels)
	labels["owner"], labels["name"], labels["version"], labels["status"] = "helm", p.Name, strconv.Itoa(p.Version), p.Info.Status.String()
	labels[timeLabel] = strconv.FormatInt(time.Now().Unix(), 10)
	data, err := encodePayload(p)
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: recordName(p.Name, p.Version), Labels: labels},
		Type:       "helm.sh/release.v1", Data: map[string][]byte{payloadKey: data},
	}, err
}
