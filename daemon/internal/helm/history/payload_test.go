package history

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	quickgzip "github.com/klauspost/compress/gzip"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/release"
	corev1 "k8s.io/api/core/v1"
)

func TestARecordFitsIfHelmsWould(t *testing.T) {
	var text strings.Builder
	var helms bytes.Buffer
	zipper, err := gzip.NewWriterLevel(&helms, gzip.BestCompression)
	require.NoError(t, err)
	random := rand.New(rand.NewPCG(1, 1))
	for base64.StdEncoding.EncodedLen(helms.Len()) < corev1.MaxSecretSize*98/100 {
		word := fmt.Sprintf("%x ", rand.NewPCG(random.Uint64N(3000), 0).Uint64())
		text.WriteString(word)
		_, err = zipper.Write([]byte(word))
		require.NoError(t, err)
	}
	var quick bytes.Buffer
	quickZipper := quickgzip.NewWriter(&quick)
	require.NoError(t, json.NewEncoder(quickZipper).Encode(text.String()))
	require.NoError(t, quickZipper.Close())
	require.Greater(t, base64.StdEncoding.EncodedLen(quick.Len()), corev1.MaxSecretSize, "the text must be too much for quick compression")

	data, err := stored(&release.Release{Manifest: text.String(), Info: &release.Info{}}, Extras{}).encode()
	require.NoError(t, err)
	require.LessOrEqual(t, len(data), corev1.MaxSecretSize)
	read, err := decodePayload[Revision](&corev1.Secret{Data: map[string][]byte{payloadKey: data}})
	require.NoError(t, err)
	require.Equal(t, text.String(), read.Manifest)
}

func noise(size int) string {
	text := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(text)
	return base64.StdEncoding.EncodeToString(text)
}

// Some readers of gzip stop after its first member.
func TestPayloadIsOneGzipMemberOfTheRevisionsJSON(t *testing.T) {
	for _, rel := range []*release.Release{
		{Info: &release.Info{}},
		{Name: "web", Info: &release.Info{}, Chart: chartWith(noise(200 << 10)), Config: map[string]any{"a": "<é>"}, Manifest: "kind: A"},
	} {
		r := stored(rel, Extras{Method: ServerSide})
		for _, status := range []release.Status{release.StatusPendingInstall, release.StatusDeployed} {
			r = r.Clone()
			r.SetStatus(status, "so it is")
			data, err := r.encode()
			require.NoError(t, err)
			unzipped, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(data)))
			require.NoError(t, err)
			unzipped.Multistream(false)
			text, err := io.ReadAll(unzipped)
			require.NoError(t, err)
			want, err := json.Marshal(r)
			require.NoError(t, err)
			assert.JSONEq(t, string(want), string(text))
		}
	}
}

func TestCheckSizeAgreesWithTheRecord(t *testing.T) {
	for name, c := range map[string]struct {
		text string
		fits bool
	}{
		"small":                      {"a", true},
		"large, and it compresses":   {strings.Repeat("key: value\n", 300_000), true},
		"noise just within a Secret": {noise(740 << 10), true},
		"noise just beyond one":      {noise(790 << 10), false},
	} {
		r := stored(&release.Release{Name: "web", Namespace: "shop", Manifest: c.text, Info: &release.Info{}}, Extras{})
		secret, err := newSecret(r, "createdAt")
		require.NoError(t, err)
		assert.Equal(t, c.fits, len(secret.Data[payloadKey]) <= corev1.MaxSecretSize, name)
		if c.fits {
			assert.NoError(t, r.CheckSize(), name)
		} else {
			assert.ErrorContains(t, r.CheckSize(), "release shop/web is too large for Helm's record", name)
		}
	}
}
