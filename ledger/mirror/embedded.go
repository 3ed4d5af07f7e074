package mirror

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
	"time"

	"github.com/google/renameio/v2"
	"github.com/nats-io/nats-server/v2/server"
)

const (
	// syncInterval is how much a power cut can take from the store. The next
	// publisher sends that again, and a sync for each message is too slow to catch up.
	syncInterval = 2 * time.Second
	// embeddedDuplicates is how long the store's stream remembers the ids of
	// messages. The usual two minutes would keep a whole catch-up's in memory.
	embeddedDuplicates = time.Second
)

// Embedded is a NATS server inside this process. It listens on loopback and
// asks for a generated token.
type Embedded struct {
	server *server.Server
	dir    string
	url    string
}

// StartEmbedded serves the store in dir and writes its URL, token included, to
// dir/url. It keeps the token and, if that is free, the port of the last run,
// so that subscribers reconnect. NATS does not lock its store, so where others
// may want dir too, use [Host] or [Visit].
func StartEmbedded(dir string) (*Embedded, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	urlFile := URLFile(dir)
	token, port := lastAddress(urlFile)
	s, err := server.NewServer(&server.Options{
		ServerName:    "decklog",
		Host:          "127.0.0.1",
		Port:          port,
		Authorization: token,
		JetStream:     true,
		StoreDir:      dir,
		SyncInterval:  syncInterval,
		NoSigs:        true, // or SIGINT ends the process
		NoLog:         true,
	})
	if err != nil {
		return nil, fmt.Errorf("start the embedded NATS server: %w", err)
	}
	s.Start()
	e := &Embedded{server: s, dir: dir}
	if !s.ReadyForConnections(requestTimeout) {
		e.Stop()
		return nil, errors.New("the embedded NATS server did not start; its store is " + dir)
	}
	e.url = (&url.URL{Scheme: "nats", User: url.User(token), Host: s.Addr().String()}).String()
	if err := renameio.WriteFile(urlFile, []byte(e.url+"\n"), 0o600); err != nil {
		e.Stop()
		return nil, err
	}
	return e, nil
}

// URLFile returns the file that holds the URL of the server of a store.
func URLFile(dir string) string { return filepath.Join(dir, "url") }

// URL returns the server's address, with its token.
func (e *Embedded) URL() string { return e.url }

// Stop shuts the server down, and waits until its store is on disk.
func (e *Embedded) Stop() {
	e.server.Shutdown()
	e.server.WaitForShutdown()
	_ = syncStore(e.dir) // what is lost is sent again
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

func lastAddress(urlFile string) (token string, port int) {
	text, _ := os.ReadFile(urlFile)
	u, err := url.Parse(strings.TrimSpace(string(text)))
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
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port})
	return err == nil && listener.Close() == nil
}
