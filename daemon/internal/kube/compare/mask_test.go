package compare_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/daemon/internal/kube/compare"
	"github.com/decklog/decklog/daemon/internal/redact"
	"github.com/decklog/decklog/daemon/spec"
)

func TestOnlySecretsAreMasked(t *testing.T) {
	redactor := &redact.Redactor{}
	redactor.AddValues(spec.Values{"greeting": "good morning", "db": spec.Values{"password": "tr0ub4dor"}, "pin": 90817263.0})
	redactor.AddSecrets("postgres")
	for added, want := range map[string]string{
		"args: [good morning, 'me/tr0ub4dor']":                              `["good morning","me/[redacted]"]`,
		"args: [dHIwdWI0ZG9y]":                                              `["[redacted]"]`,
		"args: ['--api-token=unheard-of', '--key=a']":                       `["--api-token=[redacted]","--key=a"]`,
		"args: ['db://me:unheard-of@host']":                                 `["db://[redacted]@host"]`,
		"env: [{name: DB_PASSWORD, value: x}, {name: A, value: x}]":         `[{"name":"DB_PASSWORD","value":"[redacted]"},{"name":"A","value":"x"}]`,
		"limits: {tr0ub4dor: 90817263, cpu: 2}":                             `{"[redacted]":"[redacted]","cpu":2}`,
		"limits: {checksum/config: abc}":                                    `{"checksum/config":"[redacted]"}`,
		"args: [--password, X, --port, '1', --token, --verbose]":            `["--password","[redacted]","--port","1","--token","--verbose"]`,
		"args: ['run --db-password X --port 1']":                            `["run --db-password [redacted] --port 1"]`,
		`args: ["port 1\nrequirepass X\n"]`:                                 `["port 1\nrequirepass [redacted]\n"]`,
		"args: ['<user>a</user><password>X</password>']":                    `["<user>a</user><password>[redacted]</password>"]`,
		"args: ['user:X@tcp(db)/shop']":                                     `["user:[redacted]@tcp(db)/shop"]`,
		"args: ['https://hooks.slack.com/services/T0/B0/X']":                `["https://hooks.slack.com/services/[redacted]"]`,
		"args: ['-----BEGIN PRIVATE KEY----- X -----END PRIVATE KEY-----']": `["-----BEGIN PRIVATE KEY----- [redacted] -----END PRIVATE KEY-----"]`,
		"image: 'postgres:tr0ub4dor'":                                       `"postgres:[redacted]"`,
	} {
		before, after := pod(t, ""), pod(t, added)
		assert.JSONEq(t, want, string(compare.Masker{Redactor: redactor}.Fields(before, after, compare.Objects(before, after))[0].After), added)
	}
}

func TestBlindSideShowsOnlyWhatTheOtherVouchesFor(t *testing.T) {
	before := object(t, "X", `spec: {replicas: 1, image: 'a:1', memory: 1Gi, text: "same\nold"}`)
	after := object(t, "X", `spec: {replicas: 2, image: 'a:2', memory: 2Gi, text: "same\nnew"}`)
	spellBefore := func(masker compare.Masker) string {
		masker.Redactor = &redact.Redactor{}
		var all []string
		for _, f := range masker.Fields(before, after, compare.Objects(before, after)) {
			all = append(all, string(f.Before))
		}
		return strings.Join(all, " ")
	}
	assert.Equal(t, `"[redacted]" "1Gi" 1 "same\n[redacted]"`, spellBefore(compare.Masker{BlindBefore: true}))
	assert.Equal(t, `"[redacted]" "1Gi" 1 "[redacted]\n[redacted]"`, spellBefore(compare.Masker{BlindBefore: true, BlindAfter: true}))
	assert.Equal(t, "   ", spellBefore(compare.Masker{PathsOnly: true}))
}
