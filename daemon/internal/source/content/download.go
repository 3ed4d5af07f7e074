package content

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/decklog/decklog/daemon/internal/source/diag"
	"github.com/decklog/decklog/events/urlcred"
)

var checksumSuffix = regexp.MustCompile(`@[0-9a-fA-F]{64}$`)

// download is a file's URL, and the SHA-256 that the file must have, if any.
type download struct{ url, sha256 string }

// parseDownload reads a URL which, as in Zarf, may end in @ and a SHA-256.
func parseDownload(address string) download {
	suffix := checksumSuffix.FindString(address)
	return download{strings.TrimSuffix(address, suffix), strings.TrimPrefix(suffix, "@")}
}

func (d download) String() string { return urlcred.Redact(d.url) }

// verify checks what was downloaded. from is the place that names the URL.
func (d download) verify(content io.Reader, from diag.Position) error {
	if d.sha256 == "" {
		return nil
	}
	hash := sha256.New()
	if _, err := io.Copy(hash, content); err != nil {
		return from.Errorf("cannot check %s: %w", d, err)
	}
	if sum := fmt.Sprintf("%x", hash.Sum(nil)); !strings.EqualFold(sum, d.sha256) {
		return from.Errorf("the SHA-256 of %s is %s, which is not the one after its @; get the right file, or correct the checksum", d, sum)
	}
	return nil
}

func (d download) verifyFile(path string, from diag.Position) error {
	file, err := os.Open(path)
	if err != nil {
		return from.Errorf("cannot check %s: %w", d, err)
	}
	defer file.Close()
	return d.verify(file, from)
}
