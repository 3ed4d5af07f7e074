package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestImageGetsCertificatesAndNoKey(t *testing.T) {
	const (
		certificate = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"
		key         = "-----BEGIN PRIVATE KEY-----\nBBBB\n-----END PRIVATE KEY-----\n"
	)
	file := filepath.Join(t.TempDir(), "ca.pem")
	require.NoError(t, os.WriteFile(file, []byte(key), 0o600))
	_, err := readRoots(file)
	require.ErrorContains(t, err, "holds no certificate")

	require.NoError(t, os.WriteFile(file, []byte(key+certificate), 0o600))
	roots, err := readRoots(file)
	require.NoError(t, err)
	files, err := rootFilesystem(file, roots)
	require.NoError(t, err)
	assert.Equal(t, certificate, string(roots))
	assert.Contains(t, string(files), rootsFile)
}
