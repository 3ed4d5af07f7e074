package mirror

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger/mirror/internal/wait"
)

const (
	// maxReplicas is JetStream's limit.
	maxReplicas = 5
	// leastMaxBytes holds the largest event.
	leastMaxBytes = 1 << 20
)

var errInvalidURL = errors.New("the NATS URL is not valid; it looks like nats://user:password@host:4222, " +
	"with any punctuation in the password percent-encoded")

// Config says how to reach a NATS system.
type Config struct {
	// URL lists servers, with commas between them.
	URL   string
	Token string
	// Credentials, CA, Cert and Key are files: a user's JWT and seed, the
	// authorities to trust, and a client certificate with its key.
	Credentials, CA, Cert, Key string
	// TLSFirst starts the TLS handshake at once, for a server that says nothing before it.
	TLSFirst bool
	// Domain is the JetStream domain of the stream, if that is not the server's own, as behind a leaf node.
	Domain string
	// Replicas and MaxBytes are for a stream that has to be created. Zero means one replica, and no limit.
	// At its limit the stream refuses new events, and keeps the old ones.
	Replicas int
	MaxBytes int64

	// embedded is set if URL is that of a home's own server, whose address may change.
	embedded bool
	// tunnel, if set, is dialled in place of URL.
	tunnel *Tunnel
}

// Shared reports whether the system is one that other homes may publish to, and not a home's own.
func (c Config) Shared() bool { return c.URL != "" && !c.embedded }

// cursorSuffix ends the names of a home's cursors for the system, and tells them from those for any other.
func (c Config) cursorSuffix() string {
	identity := c.Server()
	if c.tunnel != nil {
		identity = c.tunnel.ID
	}
	return "-" + events.Hash([]byte(identity))[:16] + ".json"
}

// Acknowledged returns how far the system has taken the ledger that a folder last published to it. It contacts nobody.
func (c Config) Acknowledged(dir string) events.Mark {
	var latest cursor
	names, _ := fs.Glob(os.DirFS(CursorDir(dir)), "*"+c.cursorSuffix()) // the pattern is valid
	for _, name := range names {
		if next := readCursor(filepath.Join(CursorDir(dir), name)); next.Written.After(latest.Written) {
			latest = next
		}
	}
	return events.Mark{Ledger: latest.Ledger, Head: latest.Through}
}

// Check finds what is wrong with a config, without a look at its files or its servers.
func (c Config) Check() error {
	if _, err := hostsOf(c.URL); err != nil {
		return err
	}
	if c.Replicas < 0 || c.Replicas > maxReplicas {
		return fmt.Errorf("a NATS stream has 1 to %d replicas, not %d", maxReplicas, c.Replicas)
	}
	if c.MaxBytes != 0 && c.MaxBytes < leastMaxBytes {
		return fmt.Errorf("a NATS stream needs room for 1Mi at least, not %d bytes", c.MaxBytes)
	}
	if strings.ContainsAny(c.Domain, ".*> \t\r\n") {
		return fmt.Errorf("%q is no JetStream domain, which is one word without dots or wildcards", c.Domain)
	}
	if (c.Cert == "") != (c.Key == "") {
		return errors.New("a NATS client certificate and its key go together")
	}
	return nil
}

func (c Config) checkFiles() error {
	for what, file := range map[string]string{"credentials": c.Credentials, "CA": c.CA, "certificate": c.Cert, "key": c.Key} {
		// The path is left out, since it may be the secret itself, given in the place of its file.
		if _, err := os.Stat(file); err != nil && file != "" {
			return fmt.Errorf("cannot find the NATS %s file: %w; give the file's path", what, errors.Unwrap(err))
		}
	}
	return nil
}

// Server names the system, without credentials. With no URL, it is a home's embedded one.
func (c Config) Server() string {
	if c.tunnel != nil {
		return c.tunnel.Name
	}
	if !c.Shared() {
		return "the embedded server"
	}
	hosts, _ := hostsOf(c.URL)
	if c.Domain != "" {
		return hosts + " (domain " + c.Domain + ")"
	}
	return hosts
}

// apiPrefix starts the subjects of JetStream's API.
func (c Config) apiPrefix() string {
	if c.Domain == "" {
		return jetstream.DefaultAPIPrefix
	}
	return "$JS." + c.Domain + ".API."
}

func (c Config) options() []nats.Option {
	options := []nats.Option{
		nats.Name("decklog"), nats.RetryOnFailedConnect(true), nats.MaxReconnects(-1), nats.IgnoreAuthErrorAbort(),
		nats.ReconnectWait(wait.Interval), nats.NoCallbacksAfterClientClose(),
		// Buffered messages could reach the stream after a gap, out of order.
		nats.ReconnectBufSize(-1),
	}
	if c.TLSFirst {
		options = append(options, nats.TLSHandshakeFirst())
	}
	if c.Token != "" {
		options = append(options, nats.Token(c.Token))
	}
	if c.Credentials != "" {
		options = append(options, nats.UserCredentials(c.Credentials))
	}
	if c.CA != "" {
		options = append(options, nats.RootCAs(c.CA))
	}
	if c.Cert != "" {
		options = append(options, nats.ClientCert(c.Cert, c.Key))
	}
	return options
}

// hostsOf checks a list of URLs, and returns their hosts and ports.
func hostsOf(servers string) (string, error) {
	var hosts []string
	for server := range strings.SplitSeq(servers, ",") {
		server = strings.TrimSpace(server)
		if !strings.Contains(server, "://") {
			if len(hosts) > 0 && strings.Contains(server, "@") {
				return "", errInvalidURL // a comma in a password, whose start was taken for a host
			}
			server = "nats://" + server
		}
		// The parser's error would repeat the URL, password and all.
		u, err := url.Parse(server)
		if err != nil || u.Hostname() == "" || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
			return "", errInvalidURL
		}
		if u.Scheme != "nats" && u.Scheme != "tls" && u.Scheme != "ws" && u.Scheme != "wss" {
			return "", fmt.Errorf("the NATS URL has the scheme %q; use nats, tls, ws or wss", u.Scheme)
		}
		hosts = append(hosts, u.Host)
	}
	return strings.Join(hosts, ","), nil
}
