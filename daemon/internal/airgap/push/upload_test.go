package push

import (
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"oras.land/oras-go/v2/content"

	"github.com/decklog/decklog/daemon/internal/distribution"
	"github.com/decklog/decklog/daemon/internal/refusal"
)

func TestAWrongBlobIsNeverSentWhole(t *testing.T) {
	blob := content.NewDescriptorFromBytes("", []byte("right"))
	for stored, want := range map[string]error{"right": nil, "right and more": nil, "wrong": errDamaged, "rig": errDamaged} {
		sent, err := io.ReadAll(&checkedBlob{content: iotest.OneByteReader(strings.NewReader(stored)), left: blob.Size, verifier: blob.Digest.Verifier()})
		require.ErrorIs(t, err, want, stored)
		assert.Equal(t, want == nil, int64(len(sent)) == blob.Size, stored)
	}
}

func TestOnlyRetryableErrorsAreRetriedAndEverLessOften(t *testing.T) {
	for failure, want := range map[error]time.Duration{
		&refusal.Error{Status: http.StatusBadGateway}:                                    (10 + 20 + 30) * time.Second,
		&refusal.Error{Status: http.StatusTooManyRequests}:                               (10 + 20 + 30) * time.Second,
		io.ErrUnexpectedEOF:                                                              (10 + 20 + 30) * time.Second,
		&refusal.Error{Status: http.StatusUnauthorized}:                                  0,
		&refusal.Error{Status: http.StatusTooManyRequests, RetryAfter: 25 * time.Second}: (25 + 25 + 30) * time.Second,
		&refusal.Error{Status: http.StatusTooManyRequests, RetryAfter: time.Hour}:        0,
		sourceError{io.ErrUnexpectedEOF}:                                                 0,
		permanent{errDamaged}:                                                            0,
	} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			err := Retry{Times: 3, Delay: 10 * time.Second, Notice: func(string) {}}.do(t.Context(), func() error { return failure })
			require.ErrorIs(t, err, failure)
			assert.Equal(t, want, time.Since(began), failure)
		})
	}
}

func TestAPanicInAnyGoroutineOfAPushIsAnError(t *testing.T) {
	for name, work := range map[string]func(context.Context) error{
		"a request": func(ctx context.Context) error {
			return each(ctx, 2, func(context.Context, int) error { panic("broken") })
		},
		"the progress": func(ctx context.Context) error {
			called := make(chan struct{})
			stop := new(meter).report(ctx, func(string) {
				close(called)
				panic("broken")
			})
			<-called
			return stop()
		},
		"the body of an upload": func(context.Context) error {
			_, err := io.ReadAll(&blobBody{meter: new(meter)})
			return err
		},
		"a dial": func(ctx context.Context) error {
			route := Route{Host: "127.0.0.1:5000", Dial: func(context.Context) (net.Conn, error) { panic("broken") }}
			_, err := OpenRegistry(ctx, RegistryOptions{Route: route, Scheme: distribution.HTTP})
			return err
		},
	} {
		assert.ErrorContains(t, work(t.Context()), "a bug in decklog: panic", name)
	}
}
