package mirror_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/util/cert"

	"github.com/decklog/decklog/ledger/mirror"
	"github.com/decklog/decklog/ledger/mirror/fleet"
	"github.com/decklog/decklog/ledger/mirror/internal/mirrortest"
)

// external starts a server as its operator would have set it up.
func external(t *testing.T, opts *server.Options) *server.Server {
	t.Helper()
	opts.Host, opts.Port, opts.JetStream, opts.StoreDir, opts.NoSigs, opts.NoLog = "127.0.0.1", server.RANDOM_PORT, true, t.TempDir(), true, true
	s, err := server.NewServer(opts)
	require.NoError(t, err)
	s.Start()
	t.Cleanup(func() { s.Shutdown(); s.WaitForShutdown() })
	require.True(t, s.ReadyForConnections(mirrortest.Timeout))
	return s
}

func saved(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, content, 0o600))
	return path
}

// requireNeeded checks that a config works, and that a lesser one does not.
func requireNeeded(t *testing.T, config, lesser mirror.Config, wantError string) {
	t.Helper()
	l := mirrortest.NewLedger(t)
	mirrortest.Append(t, l, mirrortest.Notes(2)...)
	refused := mirrortest.Dial(t, lesser).Publisher(l)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.Regexp(c, "(?i)"+wantError, fmt.Sprint(refused.Sync(t.Context())))
	}, mirrortest.Timeout, mirrortest.Tick)
	require.NoError(t, mirrortest.Dial(t, config).Publisher(l).Sync(t.Context()))
}

func TestToken(t *testing.T) {
	t.Parallel()
	url := external(t, &server.Options{Authorization: "hunter2"}).ClientURL()
	requireNeeded(t, mirror.Config{URL: url, Token: "hunter2"}, mirror.Config{URL: url}, "authorization")
}

func TestTLS(t *testing.T) {
	t.Parallel()
	chain, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	require.NoError(t, err)
	url := external(t, &server.Options{TLSTimeout: mirrortest.Timeout.Seconds(), TLSConfig: &tls.Config{
		Certificates: []tls.Certificate{mirrortest.Must(tls.X509KeyPair(chain, key))}, ClientAuth: tls.RequireAnyClientCert,
		VerifyPeerCertificate: func(raw [][]byte, _ [][]*x509.Certificate) error {
			return mirrortest.Must(x509.ParseCertificate(raw[0])).VerifyHostname("127.0.0.1")
		},
	}}).ClientURL()
	config := mirror.Config{URL: url, CA: saved(t, chain), Cert: saved(t, chain), Key: saved(t, key)}
	requireNeeded(t, config, mirror.Config{URL: url, Cert: config.Cert, Key: config.Key}, "unknown authority")
	requireNeeded(t, config, mirror.Config{URL: url, CA: config.CA}, "not connected")
}

func TestCredentialsFile(t *testing.T) {
	t.Parallel()
	operator, resolver := mirrortest.Must(nkeys.CreateOperator()), &server.MemAccResolver{}
	account := func(limits jwt.JetStreamLimits) nkeys.KeyPair {
		keys := mirrortest.Must(nkeys.CreateAccount())
		claims := jwt.NewAccountClaims(mirrortest.Must(keys.PublicKey()))
		claims.Limits.JetStreamLimits = limits
		require.NoError(t, resolver.Store(claims.Subject, mirrortest.Must(claims.Encode(operator))))
		return keys
	}
	system, team := account(jwt.JetStreamLimits{}), account(jwt.JetStreamLimits{MemoryStorage: -1, DiskStorage: -1, Streams: -1, Consumer: -1})
	user := mirrortest.Must(nkeys.CreateUser())
	credentials := mirrortest.Must(jwt.FormatUserConfig(mirrortest.Must(jwt.NewUserClaims(mirrortest.Must(user.PublicKey())).Encode(team)), mirrortest.Must(user.Seed())))

	url := external(t, &server.Options{
		TrustedKeys: []string{mirrortest.Must(operator.PublicKey())}, AccountResolver: resolver, SystemAccount: mirrortest.Must(system.PublicKey()),
	}).ClientURL()
	requireNeeded(t, mirror.Config{URL: url, Credentials: saved(t, credentials)}, mirror.Config{URL: url}, "authorization")
}

func TestBadSettingsAreNamed(t *testing.T) {
	t.Parallel()
	for want, config := range map[string]mirror.Config{
		"1 to 5 replicas":      {Replicas: 7},
		"1Mi at least":         {MaxBytes: 1000},
		"no JetStream domain":  {Domain: "a.b"},
		"go together":          {Cert: saved(t, nil)},
		"NATS CA file":         {CA: "absent.pem"},
		"give the file's path": {Credentials: "-----BEGIN NATS USER JWT-----\nhunter2"},
	} {
		config.URL = "localhost"
		_, err := mirror.Connect(config)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

// cluster starts three servers that know each other.
func cluster(t *testing.T) (nodes []*server.Server, urls string) {
	var routes, clients []string
	var reserved []net.Listener
	for range 3 {
		listener := mirrortest.Must(net.Listen("tcp", "127.0.0.1:0"))
		reserved, routes = append(reserved, listener), append(routes, "nats://"+listener.Addr().String())
	}
	for i, listener := range reserved {
		port := mirrortest.Must(net.ResolveTCPAddr("tcp", listener.Addr().String())).Port
		require.NoError(t, listener.Close())
		node := external(t, &server.Options{
			ServerName: fmt.Sprint("node", i), Routes: server.RoutesFromStr(strings.Join(routes, ",")),
			Cluster: server.ClusterOpts{Name: "test", Host: "127.0.0.1", Port: port},
		})
		nodes, clients = append(nodes, node), append(clients, node.ClientURL())
	}
	return nodes, strings.Join(clients, ",")
}

func TestClusterThatLosesItsLeaderLosesNothing(t *testing.T) {
	t.Parallel()
	nodes, urls := cluster(t)
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	l, m := mirrortest.NewLedger(t), mirrortest.Dial(t, mirror.Config{URL: urls, Replicas: 3})
	require.NoError(t, m.Publisher(l).Flush(ctx))
	behind := func() uint64 { return mirrortest.Must(mirror.LagOf(ctx, l, mirror.Config{URL: urls})).Events }
	leader := -1
	require.Eventually(t, func() bool {
		leader = slices.IndexFunc(nodes, func(s *server.Server) bool {
			return s.JetStreamIsStreamLeader(server.DEFAULT_GLOBAL_ACCOUNT, mirror.Stream)
		})
		return leader >= 0
	}, mirrortest.Timeout, mirrortest.Tick)

	// The leader goes once it has acknowledged some events, with more on their way and more to come.
	const burst = 1500
	projection, _ := mirrortest.Digesting()
	mirrortest.Append(t, l, mirrortest.Notes(1)...)
	require.NoError(t, m.Publisher(l).Flush(ctx))
	mirrortest.Must(fleet.RebuildState(ctx, m, projection))
	mirrortest.Append(t, l, mirrortest.Notes(burst)...)
	run(t, m.Publisher(l))
	require.Eventually(t, func() bool { return behind() < burst }, mirrortest.Timeout, time.Millisecond)
	nodes[leader].Shutdown()
	reader := mirrortest.Dial(t, mirror.Config{URL: urls})
	_, err := fleet.ReadState(ctx, reader, projection)
	require.NoError(t, err, "a reader outlasts the election")
	mirrortest.Append(t, l, mirrortest.Notes(burst)...)
	require.Eventually(t, func() bool { return behind() == 0 }, 2*time.Minute, mirrortest.Tick)

	assert.Equal(t, mirrortest.Replayed(t, reader), mirrortest.Must(fleet.ReadState(ctx, reader, projection)))
	f := mirrortest.Must(fleet.Read(ctx, reader))
	assert.Empty(t, f.Faults())
	assert.True(t, assert.ObjectsAreEqual(mirrortest.History(t, l), mirrortest.Collect(t, f.Chain(l.ID()))), "the survivors hold every event")
}
