package app

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/ledger/mirror"
)

func parseNATS(args string) (c mirror.Config, flags *pflag.FlagSet, err error) {
	flags = pflag.NewFlagSet("", pflag.ContinueOnError)
	addNATSFlags(flags, &c)
	if err = flags.Parse(strings.Fields(args)); err == nil {
		err = completeNATS(flags, &c)
	}
	return c, flags, err
}

func TestADaemonGetsTheNATSSettingsOfItsCommand(t *testing.T) {
	t.Setenv("DECKLOG_NATS_DOMAIN", "overridden")
	t.Setenv("DECKLOG_NATS_REPLICAS", "3")
	want := mirror.Config{URL: "localhost", CA: "ca.pem", TLSFirst: true, Domain: "hub", Replicas: 3, MaxBytes: 2 << 30}
	given, flags, err := parseNATS("--nats localhost --nats-ca ca.pem --nats-tls-first --nats-domain hub --nats-max-bytes 2Gi")
	require.NoError(t, err)
	assert.Equal(t, want, given)

	for _, entry := range natsEnvironment(flags) {
		name, value, _ := strings.Cut(entry, "=")
		t.Setenv(name, value)
	}
	want.CA, err = filepath.Abs(want.CA)
	require.NoError(t, err)
	inherited, _, err := parseNATS("")
	require.NoError(t, err)
	assert.Equal(t, want, inherited)
}

func TestABadNATSVariableMattersOnlyWithAServer(t *testing.T) {
	t.Setenv("DECKLOG_NATS_MAX_BYTES", "1GB")
	_, _, err := parseNATS("--nats localhost")
	require.ErrorContains(t, err, `DECKLOG_NATS_MAX_BYTES is "1GB"; use a size such as`)
	_, _, err = parseNATS("")
	assert.NoError(t, err)
}
