package redact

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzFinder(f *testing.F) {
	for _, text := range []string{
		"curl --password \\\n  hunter2 -u ann:hunter2 'https://a:b@example.com/?token=c&d'",
		"args:\n- --token\n- hunter2\nenv:\n- name: DB_PASSWORD\n  value: \"a\\\"b\"\npassword: |\n  hunter2\n",
		"-----BEGIN PRIVATE KEY-----\nhunter2\n-----END PRIVATE KEY-----",
		`{"secret":"a","args":["--pass", 'b']} <password>c</password> token => d`,
		"kubectl create secret generic a --from-literal=b='c d'\r\nrequirepass hunter2",
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		r := &Redactor{}
		for _, s := range append(r.byForm(text), randomWords(text)...) {
			require.True(t, 0 <= s.from && s.from <= s.to && s.to <= len(text), "%v is outside the text", s)
		}
		mask := r.Lines()
		for line := range strings.SplitSeq(text, "\n") {
			require.NotContains(t, mask(line), "\n")
		}
	})
}
