package main

import (
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"slices"
)

// rootsFile is where the image has the authorities that a webhook's certificate may come from. Go looks there first.
const rootsFile = "etc/ssl/certs/ca-certificates.crt"

// systemRoots lists where Debian, Fedora, openSUSE, and Alpine and macOS keep theirs.
var systemRoots = []string{"/" + rootsFile, "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}

// readRoots returns the certificates in a file or, if none is named, this machine's. It leaves out all else, such as a key.
func readRoots(file string) (roots []byte, err error) {
	if file == "" {
		i := slices.IndexFunc(systemRoots, func(path string) bool {
			_, err := os.Stat(path)
			return err == nil
		})
		if i < 0 {
			return nil, errors.New("this machine has no file of certificate authorities for the image to trust; name one with SSL_CERT_FILE")
		}
		file = systemRoots[i]
	}
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			roots = append(roots, pem.EncodeToMemory(block)...)
		}
	}
	if roots == nil {
		return nil, fmt.Errorf("%s holds no certificate in PEM", file)
	}
	return roots, nil
}
