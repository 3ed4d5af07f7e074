package embedded

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/decklog/decklog/ledger/filelock"
)

// RunningURL returns the address of a store's server, with its token, if a process runs that server now.
func RunningURL(dir string) (string, error) {
	if !filelock.Held(filepath.Join(dir, hostLock)) {
		return "", errors.New("the embedded NATS server is not up")
	}
	url, err := os.ReadFile(URLFile(dir))
	return strings.TrimSpace(string(url)), err
}
