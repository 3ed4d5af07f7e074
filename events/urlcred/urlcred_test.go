package urlcred

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRedact(t *testing.T) {
	for address, want := range map[string]string{
		"https://token@host/a":          "https://host/a",
		"https://u:p@s/s@host/a?sig=x":  "https://host/a",
		"https://u:p?s@host/a":          "https://...",
		"https://host/a?u=me@x&sig=x":   "https://...",
		"https://u:p@host/a.git@v1":     "https://host/a.git@v1",
		"oci://u:p@host/a@sha256:00ff":  "oci://host/a@sha256:00ff",
		"git@host:a.git@refs/heads/dev": "host:a.git@refs/heads/dev",
		"shop/web":                      "shop/web",
	} {
		assert.Equal(t, want, Redact(address))
	}
}

func TestRedactAllRemovesPasswordsWithQuotes(t *testing.T) {
	assert.Equal(t, `from 'https://host/a': no "https://host/b"`, RedactAll(`from 'https://u:it's/x@host/a': no "https://u:a\"b@host/b"`))
}

func TestRemove(t *testing.T) {
	for text, want := range map[string]string{
		"curl https://u:p@host/a?token=x&page=2": "curl https://host/a?token=REDACTED&page=2",
		"https://ann:12/34@git.example/a":        "https://git.example/a",
		"https://host:8443/a.git@v1":             "https://host:8443/a.git@v1",
		"ssh://git@host/a.git":                   "ssh://git@host/a.git",
		"https://u:${PASSWORD}@host?sig=$SIG":    "https://u:${PASSWORD}@host?sig=$SIG",
	} {
		assert.Equal(t, want, Remove(text))
	}
}

func TestWithoutUserinfoKeepsTheRef(t *testing.T) {
	for address, want := range map[string]string{
		"https://u:p@git.example/a/b@v1":      "https://git.example/a/b@v1",
		"https://u:p@s \"w@git.example/a.git": "https://git.example/a.git",
		"ssh://git@host/a.git@refs/heads/b":   "ssh://host/a.git@refs/heads/b",
		"https://host:3000/a/b.git@v1":        "https://host:3000/a/b.git@v1",
	} {
		assert.Equal(t, want, WithoutUserinfo(address))
	}
}

func TestHasAnonymousURL(t *testing.T) {
	for text, want := range map[string]bool{
		"curl https://host/a@b":          true,
		"https://u:p@host https://other": true,
		"curl https://u:p@host/a":        false,
		"cat file:///etc/hosts":          false,
		"echo 'https://' host":           false,
	} {
		assert.Equal(t, want, HasAnonymousURL(text), text)
	}
}
