package archive

import (
	"archive/tar"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"oras.land/oras-go/v2/content"
)

func compress(t *testing.T, plain []byte) []byte {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest))
	require.NoError(t, err)
	return encoder.EncodeAll(plain, nil)
}

// withBlobs returns a package of blobs that are small enough to be copied and too large for that, in turns.
func withBlobs(t *testing.T, count int) (packed []byte, blobs []ocispec.Descriptor) {
	var members []member
	for i := range count {
		text := strings.Repeat(fmt.Sprint(i%10), 1+i+i%2*maxCopiedBlob)
		members, blobs = append(members, file(fmt.Sprint("images/blobs/", i), text)), append(blobs, content.NewDescriptorFromBytes("", []byte(text)))
	}
	return pack(t, withChecksums("", members...)...), blobs
}

func TestImagesAreNeitherWrittenNorHeld(t *testing.T) {
	const size = 32 << 20
	path, dir := save(t, pack(t, withChecksums("", file("images/blobs/large", strings.Repeat(" ", size)))...)), t.TempDir()

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	p, err := Open(t.Context(), path, Options{Dir: dir})
	runtime.ReadMemStats(&after)

	require.NoError(t, err)
	defer p.Close()
	assert.Equal(t, []string{"package/", "package/zarf.yaml"}, listTree(t, dir))
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(size/16))
}

func TestBlobsAreServedInAnyOrderAndSideBySide(t *testing.T) {
	plain, blobs := withBlobs(t, 12)
	for _, packed := range [][]byte{plain, compress(t, plain)} {
		p, err := Open(t.Context(), save(t, packed), Options{Dir: t.TempDir()})
		require.NoError(t, err)
		var readers errgroup.Group
		for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(2 * len(blobs)) {
			readers.Go(func() error {
				_, err := ReadBlob(t.Context(), p.Blobs, blobs[i/2])
				return err
			})
		}
		require.NoError(t, readers.Wait())

		absent := content.NewDescriptorFromBytes("", []byte("absent"))
		_, found := p.Blobs.Locate(absent)
		assert.False(t, found)
		_, err = ReadBlob(t.Context(), p.Blobs, absent)
		assert.ErrorContains(t, err, "is not found in the archive")
		p.Close()
	}
}

func TestBlobsInTheirOrderTakeOnePass(t *testing.T) {
	plain, blobs := withBlobs(t, 8)
	p, err := Open(t.Context(), save(t, compress(t, plain)), Options{Dir: t.TempDir()})
	require.NoError(t, err)
	defer p.Close()
	for _, blob := range blobs {
		_, err := ReadBlob(t.Context(), p.Blobs, blob)
		require.NoError(t, err)
	}
	assert.Len(t, p.file.decoders.idle, 1)
}

func TestDamageThatOnlyTheCompressionNoticesIsRefused(t *testing.T) {
	packed := compress(t, append(pack(t, withChecksums("")...), make([]byte, 1<<20)...))
	packed[len(packed)-1]++
	_, err := Open(t.Context(), save(t, packed), Options{Dir: t.TempDir()})
	assert.ErrorContains(t, err, "its end cannot be read")
}

func TestStopsWhenTheContextEnds(t *testing.T) {
	plain, blobs := withBlobs(t, 2)
	path := save(t, compress(t, plain))
	ctx, cancel := context.WithCancel(t.Context())
	p, err := Open(ctx, path, Options{Dir: t.TempDir()})
	require.NoError(t, err)
	defer p.Close()
	blob, err := p.Blobs.Fetch(ctx, blobs[1])
	require.NoError(t, err)
	defer blob.Close()

	cancel()
	_, err = io.ReadAll(blob)
	require.ErrorIs(t, err, context.Canceled)
	_, err = Open(ctx, path, Options{Dir: t.TempDir()})
	require.ErrorIs(t, err, context.Canceled)
}

func FuzzRead(f *testing.F) {
	built, err := os.ReadFile(sample)
	require.NoError(f, err)
	f.Add(built, "web/x", "")
	f.Add(pack(f, withChecksums("", webComponent(f, file("web/a/b", "c")))...), "web/../../x", "components: [{name: web}]")
	f.Add(pack(f, member{name: "x", kind: tar.TypeSymlink}), "web/repos/x", "---\napiVersion: other")

	f.Fuzz(func(t *testing.T, raw []byte, name, definition string) {
		inputs := [][]byte{raw}
		// Checksums stop most mutations early, so these two are put in a valid package.
		if tar.NewWriter(io.Discard).WriteHeader(&tar.Header{Name: name, Typeflag: tar.TypeReg}) == nil {
			inputs = append(inputs, pack(t, withChecksums(definition, webComponent(t, file(name, "")))...))
		}
		for _, input := range inputs {
			dir := t.TempDir()
			if p, err := Open(t.Context(), save(t, input), Options{Dir: dir}); err == nil {
				require.FileExists(t, p.Dir+"/zarf.yaml")
				p.Close()
			}
			for _, made := range listTree(t, dir) {
				require.Regexp(t, "^(package/|blobs$)", made)
			}
		}
	})
}

func TestSmallLayersLeaveRoomForTheManifests(t *testing.T) {
	var members []member
	for i := range minCopied/maxCopiedBlob + 1 {
		members = append(members, file(fmt.Sprint("images/blobs/", i), strings.Repeat(fmt.Sprint(i), maxCopiedBlob)))
	}
	const manifest = `{"layers":[]}`
	members = append(members, file("images/blobs/manifest", manifest))
	p, err := Open(t.Context(), save(t, compress(t, pack(t, withChecksums("", members...)...))), Options{Dir: t.TempDir()})
	require.NoError(t, err)
	defer p.Close()

	position, found := p.Blobs.Locate(content.NewDescriptorFromBytes("", []byte(manifest)))
	assert.True(t, found)
	assert.Zero(t, position, "it can be read without the stream before it")
}
