package mirror_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/ledger/mirror"
	"github.com/decklog/decklog/ledger/mirror/internal/mirrortest"
)

var silent = slog.New(slog.DiscardHandler)

// inBackground runs work until stop is called, or the test ends.
func inBackground(t *testing.T, work func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { work(ctx) })
	stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(stop)
	return stop
}

// runningHost is a host that is up.
type runningHost struct {
	*mirror.Host
	invitation mirror.Invitation
	stop       func()
}

func startHost(t *testing.T, dir string) runningHost {
	h := mirror.NewHost(dir, silent)
	stop := inBackground(t, h.Run)
	return runningHost{h, mirrortest.Must(h.Invitation(t.Context())), stop}
}

func (h runningHost) address() string {
	return net.JoinHostPort("127.0.0.1", strconv.Itoa(h.invitation.Port))
}

func (h runningHost) url(token string) string { return "nats://" + token + "@" + h.address() }

func (h runningHost) tunnel(token string) mirror.Tunnel {
	return mirror.Tunnel{Name: "the team's pod", ID: h.address(), Dial: func(ctx context.Context) (net.Conn, string, error) {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", h.address())
		return conn, token, err
	}}
}

// guest connects with the publisher's token.
func (h runningHost) guest(t *testing.T) *mirror.Mirror {
	return mirrortest.Dial(t, mirror.Through(h.tunnel(h.invitation.PublisherToken)))
}

func TestHostKeepsWhatTheHomesServerHeldAndItsInvitation(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	own, other := mirrortest.NewLedger(t), mirrortest.NewLedger(t)
	before := mirrortest.Append(t, own, mirrortest.Notes(3)...)
	require.NoError(t, mirror.PublishInBackground(own, mirror.Config{}, dir, silent)(t.Context()))

	first := startHost(t, dir)
	after := mirrortest.Append(t, other, mirrortest.Notes(2)...)
	require.NoError(t, first.guest(t).Publisher(other).Flush(t.Context()))
	first.stop()

	second := startHost(t, dir)
	assert.Equal(t, first.invitation.PublisherToken, second.invitation.PublisherToken)
	observer := mirrortest.WatchAt(t, second.url(second.invitation.ReaderToken))
	observer.RequireHolds(before, after)
	config := observer.EventStream().CachedInfo().Config
	assert.True(t, config.DenyDelete && config.DenyPurge)
	assert.Positive(t, config.MaxBytes)
	assert.Equal(t, jetstream.DiscardNew, config.Discard)
}

func TestGuestsCannotChangeTheStreamAndReadersCannotPublish(t *testing.T) {
	t.Parallel()
	h := startHost(t, t.TempDir())
	l := mirrortest.NewLedger(t)
	sealed := mirrortest.Append(t, l, mirrortest.Notes(2)...)
	reader := mirrortest.Dial(t, mirror.Through(h.tunnel(h.invitation.ReaderToken)))
	require.ErrorIs(t, reader.Publisher(l).Flush(t.Context()), nats.ErrPermissionViolation)
	require.NoError(t, h.guest(t).Publisher(l).Flush(t.Context()))

	for _, token := range []string{"", "guessed"} {
		_, err := nats.Connect(h.address(), nats.Token(token))
		require.ErrorIs(t, err, nats.ErrAuthorization)
	}
	denials := make(chan error, 1)
	conn, err := nats.Connect(h.url(h.invitation.PublisherToken), nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { denials <- err }))
	require.NoError(t, err)
	defer conn.Close()
	for _, call := range []string{"DELETE", "PURGE", "UPDATE", "CREATE", "MSG.DELETE", "RESTORE"} {
		require.NoError(t, conn.PublishRequest("$JS.API.STREAM."+call+"."+mirror.Stream, nats.NewInbox(), nil))
		assert.ErrorIs(t, <-denials, nats.ErrPermissionViolation, call)
	}
	mirrortest.WatchAt(t, h.url(h.invitation.ReaderToken)).RequireHolds(sealed)
}

func TestAnImpatientPublisherMakesOneLastTry(t *testing.T) {
	t.Parallel()
	errDown := errors.New("the pod is down")
	for _, comesBack := range []bool{false, true} {
		t.Run(fmt.Sprint("comes back: ", comesBack), func(t *testing.T) {
			h := startHost(t, t.TempDir())
			l := mirrortest.NewLedger(t)
			mirrortest.Append(t, l, mirrortest.Notes(1)...)
			var up atomic.Bool
			var tries atomic.Int32
			tunnel := h.tunnel(h.invitation.PublisherToken)
			dial := tunnel.Dial
			tunnel.Impatient = true
			tunnel.Dial = func(ctx context.Context) (net.Conn, string, error) {
				if tries.Add(1); !up.Load() {
					return nil, "", errDown
				}
				return dial(ctx)
			}
			finish := mirror.PublishInBackground(l, mirror.Through(tunnel), "", silent)
			require.Eventually(t, func() bool { return tries.Load() > 1 }, mirrortest.Timeout, time.Millisecond)
			up.Store(comesBack)
			// The context has no deadline, so a publisher that waited would never return.
			if err := finish(t.Context()); comesBack {
				assert.NoError(t, err)
			} else {
				assert.ErrorIs(t, err, errDown)
			}
		})
	}
}

func TestForwardCopiesEachMessageOnceAcrossRestartsAndLosses(t *testing.T) {
	t.Parallel()
	h := startHost(t, t.TempDir())
	gone, moved, own := mirrortest.NewLedger(t), mirrortest.NewLedger(t), mirrortest.NewLedger(t)
	many := mirrortest.Append(t, gone, mirrortest.Notes(300)...) // more than a batch
	few := mirrortest.Append(t, moved, mirrortest.Notes(2)...)
	mirrortest.Append(t, own, mirrortest.Notes(1)...)
	guest := h.guest(t)
	require.NoError(t, errors.Join(guest.Publisher(moved).Sync(t.Context()), guest.Publisher(own).Sync(t.Context()), guest.Publisher(gone).Sync(t.Context())))

	external := mirrortest.Serve(t, t.TempDir())
	target := mirrortest.Watch(t, external)
	// Without a memory of ids, only the forwarder keeps duplicates out.
	_, err := target.CreateStream(t.Context(), jetstream.StreamConfig{Name: mirror.Stream, Subjects: []string{"decklog.*.*.*"}, Duplicates: 100 * time.Millisecond})
	require.NoError(t, err)
	for _, e := range few {
		target.Inject(moved.ID(), e.Bytes())
	}
	forward := func(ctx context.Context) { h.Forward(ctx, mirror.Config{URL: external.URL()}, own.ID()) }
	stop := inBackground(t, forward)
	target.AwaitLength(302)
	stop()
	source := mirrortest.WatchAt(t, h.url(h.invitation.ReaderToken)).Messages()
	assert.Equal(t, source[3].Header, target.Messages()[2].Header)

	late := mirrortest.Append(t, gone, mirrortest.Notes(1)...)
	require.NoError(t, guest.Publisher(gone).Sync(t.Context()))
	inBackground(t, forward)
	target.AwaitLength(303)
	target.RequireHolds(few, many, late)

	require.NoError(t, target.EventStream().Purge(t.Context()))
	target.AwaitLength(303)
	target.RequireHolds(few, many, late)
}
