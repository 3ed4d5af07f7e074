package pack

import (
	"bytes"
	"encoding/base64"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/events"
)

const uid = "e447681a-9baa-4f24-9db5-509f55a9bdfd"

func sample() [][]byte {
	first := `{"seq":1,"type":"RecordAdopted","time":"2027-01-04T15:47:06.0062Z","revision":{"number":-11,"uid":"` + uid + `"},"prev":""}`
	second := `{"seq":2,"values":"hmac-sha256:` + events.Hash(nil) + `","uid":"` + uid + `","prev":"` + events.Hash([]byte(first)) + `"}`
	return [][]byte{[]byte(first), []byte(second)}
}

func FuzzEventsComeBackExactly(f *testing.F) {
	f.Add(sample()[0], sample()[1])
	for _, lookalike := range []string{strings.ToUpper(uid), strings.ReplaceAll(uid, "-", ""), uid + "-", "-" + events.Hash(nil), events.Hash(nil) + "0", "007", "\xff<1>"} {
		f.Add([]byte(`"`+lookalike), []byte(`:`+lookalike+`.`+lookalike))
	}
	f.Fuzz(func(t *testing.T, first, second []byte) {
		if !Fits(first) || !Fits(second) || len(first)+len(second)+2 > MaxSize {
			return
		}
		unpacked, err := Unpack(Pack([][]byte{first, second}))
		require.NoError(t, err)
		require.Equal(t, [][]byte{first, second}, unpacked)
	})
}

func TestWhatStreamsHoldStillUnpacks(t *testing.T) {
	assert.Equal(t, "fca5b30cbf20d2c33670a0d1a37fd4e143777bd0ab2a72018c2e8560099b9426", events.Hash(dictionary()))
	body, err := base64.StdEncoding.DecodeString("KLUv/QUAAXUBAEg0VDE1LTExAgAMADxzwI68gRBZAcYQ9AMBALs+5HdGzxQAmCYJEbAMrHDwBAJKdD/IKLUv/QUAAZkAADEgNDcgMDYgMDA2MiAyIC0xIADb9b3cKLUv/QUAAYEBAORHaBqbqk8knbVQn1Wpvf3jsMRCmPwcFJr79MiZb7kkJ65B5GSbk0yklZkbeFK4VSuec2w=")
	require.NoError(t, err)
	unpacked, err := Unpack(body)
	require.NoError(t, err)
	assert.Equal(t, sample(), unpacked)
}

func TestBadBodiesAreRefused(t *testing.T) {
	compressed := func(content string) []byte { return compressor().EncodeAll([]byte(content), nil) }
	whole := Pack(sample())
	for name, body := range map[string][]byte{
		"not compressed":        sample()[0],
		"cut short":             whole[:len(whole)-1],
		"two parts":             compressed("{}\n\x00"),
		"no number left":        compressed("\x01\n\x00\x00"),
		"no id left":            compressed("\x02\n\x00\x00short"),
		"no id to repeat":       compressed("\x04\n\x00-1 \x00"),
		"no line before":        compressed("\x05\n\x00\x00"),
		"an empty line":         compressed("\n\x00\x00"),
		"too much text":         compressed(strings.Repeat("x", 100*MaxSize) + "\n\x00\x00"),
		"too much in all lines": compressed("{}\n" + strings.Repeat("\x05\n", MaxSize/60) + "\x00\x00"),
		"too much in one line":  compressed("{}\n" + strings.Repeat("\x05", MaxSize) + "\n\x00\x00"),
	} {
		_, err := Unpack(body)
		assert.ErrorIs(t, err, ErrMalformed, name)
	}
}

func TestTheLargestPackUnpacks(t *testing.T) {
	event := bytes.Repeat([]byte(":1"), MaxSize/2)[:MaxSize-1]
	require.True(t, Fits(event))
	unpacked, err := Unpack(Pack([][]byte{event}))
	require.NoError(t, err)
	assert.True(t, bytes.Equal(event, unpacked[0]))
}
