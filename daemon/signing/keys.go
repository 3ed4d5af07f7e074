package signing

import (
	"bytes"
	"encoding/base64"
	"errors"
	"iter"
	"os"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// plainKey returns the key that a certificate is for, and any other key as it is.
func plainKey(key ssh.PublicKey) ssh.PublicKey {
	if certificate, ok := key.(*ssh.Certificate); ok {
		return certificate.Key
	}
	return key
}

func fingerprint(key ssh.PublicKey) string { return ssh.FingerprintSHA256(plainKey(key)) }

func sameKey(a, b ssh.PublicKey) bool { return bytes.Equal(a.Marshal(), b.Marshal()) }

var (
	errNoKey = errors.New("it is no public key, such as: ssh-ed25519 AAAA")
	// rsaNames replaces the names of RSA's signature algorithms, which OpenSSH takes for that of the key's type.
	rsaNames = strings.NewReplacer(ssh.KeyAlgoRSASHA256, ssh.KeyAlgoRSA, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSA)
)

// parseKey reads a key's type, the key and any comment. Unlike [ssh.ParseAuthorizedKey], it passes over no options.
func parseKey(text string) (ssh.PublicKey, error) {
	fields := strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || r == '\t' })
	if len(fields) < 2 {
		return nil, errNoKey
	}
	blob, err := base64.StdEncoding.DecodeString(fields[1])
	if err != nil {
		return nil, errNoKey
	}
	key, err := ssh.ParsePublicKey(blob)
	if err != nil || key.Type() != rsaNames.Replace(fields[0]) {
		return nil, errNoKey
	}
	return key, nil
}

// entries yields the lines that are neither blank nor comments, with their numbers.
func entries(text []byte) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for i, line := range strings.Split(string(text), "\n") {
			line = strings.Trim(line, " \t\r")
			if line != "" && line[0] != '#' && !yield(i+1, line) {
				return
			}
		}
	}
}

// readText decodes a file that starts with a byte order mark, and returns any other as it is.
func readText(path string) ([]byte, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	return text, err
}
