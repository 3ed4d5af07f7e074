package mirror_test

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/ledger/mirror"
	"github.com/decklog/decklog/ledger/mirror/fleet"
	"github.com/decklog/decklog/ledger/mirror/internal/mirrortest"
)

// documented is what docs/reference/mirror.md says that a user must be allowed to publish to.
var documented = []string{
	"decklog.>", "$JS.API.STREAM.INFO.DECKLOG", "$JS.API.STREAM.CREATE.DECKLOG", "$JS.API.STREAM.MSG.GET.DECKLOG",
	"$JS.API.CONSUMER.CREATE.DECKLOG.>", "$JS.API.CONSUMER.MSG.NEXT.DECKLOG.>",
}

const inbox = "_INBOX.>"

// withUsers returns the options of a server whose user "ci" has the documented permissions, less one.
func withUsers(lacking string) *server.Options {
	allow := func(subjects ...string) *server.SubjectPermission {
		return &server.SubjectPermission{Allow: slices.DeleteFunc(slices.Clone(subjects), func(s string) bool { return s == lacking })}
	}
	return &server.Options{Users: []*server.User{
		{Username: "admin", Password: "pw"},
		{Username: "ci", Password: "pw", Permissions: &server.Permissions{Publish: allow(documented...), Subscribe: allow(inbox, "news")}},
	}}
}

func TestTheDocumentedPermissionsSuffice(t *testing.T) {
	t.Parallel()
	for _, allowDirect := range []bool{false, true} {
		address := external(t, withUsers("")).Addr().String()
		if allowDirect {
			createStream(t, mirrortest.WatchAt(t, "admin:pw@"+address), streamConfig{AllowDirect: true})
		}
		l, m := mirrortest.NewLedger(t), mirrortest.Dial(t, mirror.Config{URL: "ci:pw@" + address})
		for range 2 {
			mirrortest.Append(t, l, mirrortest.Notes(2)...)
			require.NoError(t, m.Publisher(l).Sync(t.Context()))
		}
		require.NoError(t, m.Publisher(l).Flush(bounded(t)))
		assert.Equal(t, mirrortest.History(t, l), mirrortest.Collect(t, mirrortest.Must(fleet.Read(t.Context(), m)).Events()))
	}
}

func TestMissingPermissionIsNamed(t *testing.T) {
	t.Parallel()
	for _, lacking := range append(documented, inbox) {
		t.Run(lacking, func(t *testing.T) {
			l, m := mirrortest.NewLedger(t), mirrortest.Dial(t, mirror.Config{URL: "ci:pw@" + external(t, withUsers(lacking)).Addr().String()})
			mirrortest.Append(t, l, mirrortest.Notes(2)...)
			ctx := bounded(t)
			// Only the second flush has anything to read.
			err := errors.Join(m.Publisher(l).Flush(ctx), m.Publisher(l).Flush(ctx))
			require.ErrorIs(t, err, nats.ErrPermissionViolation)
			assert.Regexp(t, `to "`+regexp.QuoteMeta(lacking[:len(lacking)-1]), err)
			assert.NotErrorIs(t, err, context.DeadlineExceeded)
			assert.NoError(t, ctx.Err())
		})
	}
}

func TestRunGoesOnOnceAPermissionIsGranted(t *testing.T) {
	t.Parallel()
	options := withUsers(inbox)
	s := external(t, options)
	l := mirrortest.NewLedger(t)
	mirrortest.Append(t, l, mirrortest.Notes(2)...)
	log := run(t, mirrortest.Connect(t, l, "ci:pw@"+s.Addr().String()))
	require.Contains(t, log.next(t), "Permissions Violation for Subscription")

	granted := options.Clone()
	granted.Users = withUsers("").Users
	require.NoError(t, s.ReloadOptions(granted))
	mirrortest.Append(t, l, mirrortest.Notes(1)...)
	mirrortest.WatchAt(t, "admin:pw@"+s.Addr().String()).AwaitLength(3)
}

// documentedForState is what docs/reference/mirror.md says that keeping the state takes.
var documentedForState = []string{
	"$KV.DECKLOG.>", "$JS.API.INFO", "$JS.API.STREAM.CREATE.KV_DECKLOG", "$JS.API.STREAM.INFO.KV_DECKLOG", "$JS.API.STREAM.MSG.GET.KV_DECKLOG",
	"$JS.API.CONSUMER.CREATE.KV_DECKLOG.>", "$JS.API.CONSUMER.MSG.NEXT.KV_DECKLOG.>",
}

func TestStateNeedsNoPermissionForItsBucket(t *testing.T) {
	t.Parallel()
	for name, tt := range map[string]struct {
		granted []string
		folded  int
	}{"all": {documentedForState, 3}, "none": {nil, 6}, "not to write": {documentedForState[1:], 6}} {
		t.Run(name, func(t *testing.T) {
			options := withUsers("")
			publish := options.Users[1].Permissions.Publish
			publish.Allow = append(publish.Allow, tt.granted...)
			l, m := mirrortest.NewLedger(t), mirrortest.Dial(t, mirror.Config{URL: "ci:pw@" + external(t, options).Addr().String()})
			mirrortest.Append(t, l, mirrortest.Notes(3)...)
			require.NoError(t, m.Publisher(l).Sync(t.Context()))
			projection, applied := mirrortest.Digesting()
			for range 2 {
				assert.Equal(t, mirrortest.Replayed(t, m), mirrortest.Must(fleet.ReadState(t.Context(), m, projection)))
			}
			assert.EqualValues(t, tt.folded, applied.Load())
			_, err := fleet.RebuildState(t.Context(), m, projection)
			assert.Equal(t, name != "all", err != nil, err)
		})
	}
}
