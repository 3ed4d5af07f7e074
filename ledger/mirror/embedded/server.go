// Package embedded runs a NATS server with JetStream inside this process, and lets
// the processes of one home share it.
package embedded

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/google/renameio/v2"
	"github.com/nats-io/nats-server/v2/server"
)

const (
	// syncInterval is how much a power cut can take from the store. The next
	// publisher sends that again, and a sync for each message is too slow to catch up.
	syncInterval = 2 * time.Second
	// maxStore leaves the limit to the disk. By default it is a share of the
	// room at the server's start, and stays so when there is more.
	maxStore     = 1 << 60
	startTimeout = 5 * time.Second
)

// Loopback is the only address on which a server listens.
const Loopback = "127.0.0.1"

// Server is a NATS server inside this process. It listens on loopback and
// asks for a generated token.
type Server struct {
	dir, token string
	port       int
	guests     []Guest
	// mu guards server, which a restart replaces.
	mu     sync.Mutex
	server *server.Server
}

// Start serves the store in dir and writes its URL, token included, to
// dir/url. It keeps the token and, if that is free, the port of the last run,
// so that subscribers reconnect. NATS does not lock its store, so where others
// may want dir too, use [Host] or [Join].
func Start(dir string, guests ...Guest) (*Server, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	text, _ := os.ReadFile(URLFile(dir)) // without it, the address is a new one
	last := strings.TrimSpace(string(text))
	s := &Server{dir: dir, guests: guests}
	s.token, s.port = reusableAddress(last)
	if err := s.start(); err != nil {
		return nil, err
	}
	s.port = s.server.Addr().(*net.TCPAddr).Port
	if s.URL() == last {
		return s, nil // so the store can be read on a full disk
	}
	if err := renameio.WriteFile(URLFile(dir), []byte(s.URL()+"\n"), 0o600); err != nil {
		s.Stop()
		return nil, err
	}
	return s, nil
}

func (s *Server) start() error {
	next, err := server.NewServer(&server.Options{
		ServerName:        "decklog",
		Host:              Loopback,
		Port:              s.port,
		JetStream:         true,
		JetStreamMaxStore: maxStore,
		StoreDir:          s.dir,
		SyncInterval:      syncInterval,
		NoSigs:            true, // or SIGINT ends the process
		NoLog:             true,

		CustomClientAuthentication: authenticator{s.token, s.guests},
	})
	if err != nil {
		return fmt.Errorf("start the embedded NATS server: %w", err)
	}
	s.server = next
	next.Start()
	if !next.ReadyForConnections(startTimeout) {
		s.shutdown()
		return errors.New("the embedded NATS server did not start; its store is " + s.dir)
	}
	return nil
}

func (s *Server) restartIfBroken() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	health := s.server.Healthz(nil)
	if health.Error == "" {
		return nil
	}
	s.shutdown()
	return errors.Join(errors.New(health.Error), s.start())
}

// URLFile returns the file that holds the URL of the server of a store.
func URLFile(dir string) string { return filepath.Join(dir, "url") }

// URL returns the server's address, with its token.
func (s *Server) URL() string {
	return (&url.URL{Scheme: "nats", User: url.User(s.token), Host: net.JoinHostPort(Loopback, strconv.Itoa(s.port))}).String()
}

// Stop shuts the server down, and waits until its store is on disk.
func (s *Server) Stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.shutdown()
}

func (s *Server) shutdown() {
	s.server.Shutdown()
	s.server.WaitForShutdown()
	_ = syncStore(s.dir) // what is lost is sent again
}

// syncStore puts on disk all that the server of a store has acknowledged, which
// it has written to its files by then. Any process can do so.
func syncStore(dir string) error {
	return filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err == nil {
			err = syncFile(path)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil // the server is still at work
		}
		return err
	})
}

func syncFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

func reusableAddress(last string) (token string, port int) {
	u, err := url.Parse(last)
	if err != nil || u.User.Username() == "" {
		return rand.Text(), server.RANDOM_PORT
	}
	port, err = strconv.Atoi(u.Port())
	if err != nil || !free(port) {
		port = server.RANDOM_PORT
	}
	return u.User.Username(), port
}

func free(port int) bool {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.ParseIP(Loopback), Port: port})
	return err == nil && listener.Close() == nil
}
