package e2e

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

// stallingAgent has the signing key served by an agent that answers some connections, and then no more.
func (e *env) stallingAgent(answers int32) {
	e.newSigningKey()
	text, err := os.ReadFile(filepath.Join(e.dir, "key"))
	require.NoError(e, err)
	key, err := ssh.ParseRawPrivateKey(text)
	require.NoError(e, err)
	keyring := agent.NewKeyring()
	require.NoError(e, keyring.Add(agent.AddedKey{PrivateKey: key}))

	// The test's own folder has too long a path for a socket.
	socket := filepath.Join(filepath.Dir(binary), e.ns+".sock")
	listener, err := net.Listen("unix", socket)
	require.NoError(e, err)
	e.Cleanup(func() { _ = listener.Close() })
	var connections atomic.Int32
	serve := func(conn net.Conn) {
		defer conn.Close()
		if connections.Add(1) <= answers {
			_ = agent.ServeAgent(keyring, conn)
		}
		_, _ = io.Copy(io.Discard, conn)
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go serve(conn)
		}
	}()
	e.vars = append(e.vars, "SSH_AUTH_SOCK="+socket, "DECKLOG_SIGNING_KEY=key.pub")
}

// stallingProgram puts a program on the path that never answers, and returns its own path.
func (e *env) stallingProgram(name string) string {
	path := filepath.Join(e.dir, name)
	require.NoError(e, os.WriteFile(path, []byte("#!/bin/sh\nexec tail --pid $PPID -f /dev/null\n"), 0o700))
	e.vars = append(e.vars, "PATH="+e.dir+":"+os.Getenv("PATH"))
	return path
}

// stallingHelper returns the URL of something in a registry whose credential helper never answers.
func (e *env) stallingHelper() string {
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
		w.WriteHeader(http.StatusUnauthorized)
	}))
	e.Cleanup(registry.Close)
	e.stallingProgram("docker-credential-stalling")
	e.write("config.json", `{"credsStore": "stalling"}`)
	e.vars = append(e.vars, "DOCKER_CONFIG="+e.dir)
	return "oci://" + strings.TrimPrefix(registry.URL, "http://") + "/shop:1.0.0"
}

func TestStalledProgramIsNamedAndAnInterruptEndsTheWait(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		args   func(*env) []string
		reason string
		// after, if set, is in what the command says at its end.
		after string
	}{
		"agent at the start": {reason: "waiting for the SSH agent", args: func(e *env) []string {
			e.stallingAgent(0)
			return []string{"deploy", e.shop(config("one", "1"))}
		}},
		"agent at the end": {reason: "waiting for the SSH agent", after: "`decklog recover` signs them", args: func(e *env) []string {
			e.stallingAgent(1)
			return []string{"deploy", e.shop(config("one", "1"))}
		}},
		"git over SSH": {reason: "waiting for git to fetch", args: func(e *env) []string {
			e.vars = append(e.vars, "GIT_SSH="+e.stallingProgram("ssh"))
			return []string{"install", "shop", "ssh://127.0.0.1/shop.git", "-n", e.ns}
		}},
		"credential helper of a package": {reason: "waiting for the credential helper", args: func(e *env) []string {
			return []string{"deploy", e.stallingHelper(), "--plain-http"}
		}},
		"credential helper of a chart": {reason: "or its credential helper", args: func(e *env) []string {
			return []string{"install", "shop", e.stallingHelper(), "--plain-http", "-n", e.ns}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t).withoutDaemon()
			process := e.start(c.args(e)...).awaitSaying(c.reason)
			interrupted := time.Now()
			assert.Contains(t, process.signal(syscall.SIGINT).exits(130).stderr, c.after)
			assert.Less(t, time.Since(interrupted), 10*time.Second)
		})
	}
}
