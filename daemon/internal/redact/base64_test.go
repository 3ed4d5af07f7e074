package redact_test

import (
	"encoding/base64"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/daemon/internal/redact"
)

func TestSecretInsideLongerBase64(t *testing.T) {
	var r redact.Redactor
	r.AddSecrets("correct-horse")
	for _, text := range []string{"correct-horse\n", "u:correct-horse", "us:correct-horse", "user:correct-horse", "usr:correct-horse!"} {
		assert.Regexp(t, `^\w{0,8}\[redacted\][\w=]{0,4}$`, r.Text(base64.StdEncoding.EncodeToString([]byte(text))), text)
	}
}
