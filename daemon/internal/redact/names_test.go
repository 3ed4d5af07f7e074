package redact_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/daemon/internal/redact"
	"github.com/decklog/decklog/daemon/spec"
)

func TestNamesOfRealToolsVariables(t *testing.T) {
	const secret = `AWS_SECRET_ACCESS_KEY AWS_ACCESS_KEY_ID AZURE_DEVOPS_EXT_PAT AZURE_STORAGE_CONNECTION_STRING BORG_PASSPHRASE
		BW_SESSION CI_JOB_JWT CI_JOB_JWT_V2 DB_PW DOCKER_AUTH_CONFIG GH_PAT GOOGLE_CREDENTIALS HELM_KUBETOKEN KEYCLOAK_CREDS_PSW
		MYSQL_PWD NPM_CONFIG__AUTH OP_SESSION_work OTEL_EXPORTER_OTLP_HEADERS PGPASSWORD PULUMI_CONFIG_PASSPHRASE RABBITMQ_ERLANG_COOKIE
		REDISCLI_AUTH SENTRY_DSN SLACK_WEBHOOK_URL SOPS_AGE_KEY SSHPASS SSH_PRIVATE_KEY_BASE64 STOREPASS TF_VAR_db_pass TS_AUTHKEY
		VAULT_SECRET_ID APIKEY KUBE_CLIENT_KEY_DATA encryptionKey ConnectionStrings__Default`
	const plain = `PWD OLDPWD PATH HOME SSH_AUTH_SOCK GIT_ASKPASS GIT_AUTHOR_EMAIL XAUTHORITY XDG_SESSION_CLASS KUBECONFIG MONKEY
		KEYCLOAK_URL PROXY_BYPASS LOG_PATTERN TLS_SECRET_NAME POSTGRES_PASSWORD_FILE`
	for names, want := range map[string]string{secret: redact.Mask, plain: "its value"} {
		for name := range strings.FieldsSeq(names) {
			var r redact.Redactor
			r.AddEnv([]string{name + "=its value"})
			assert.Equal(t, want, r.Text("its value"), name)
		}
	}
	for name := range strings.FieldsSeq(secret) {
		assert.Equal(t, name+"="+redact.Mask, new(redact.Redactor).Text(name+"=hunter2"))
	}
}

func TestWhatMakesAShortValueSecret(t *testing.T) {
	var r redact.Redactor
	r.AddValues(spec.Values{
		"pin":       int64(4815),
		"passwords": spec.Values{"db": 1623.0},
		"env":       []any{spec.Values{"name": "DB_PASSWORD", "value": "pw42"}, spec.Values{"name": "PORT", "value": "8080"}},
		"url":       "postgres://app:p%40ss@db/shop",
		"octal":     "01234567",
	})
	r.AddDefaults(spec.Values{"topologyKey": "kubernetes.io/hostname", "users": []any{spec.Values{"password": "listed"}}})
	assert.Equal(t, masked("# # # 8080 # # kubernetes.io/hostname #"), r.Text("4815 1623 pw42 8080 p@ss 342391 kubernetes.io/hostname listed"))
}

func TestUnknownPasswordsInURLs(t *testing.T) {
	for text, want := range map[string]string{
		`fetch https://ann:pa/ss@git.example/a@v1 failed`:             `fetch https://#@git.example/a@v1 failed`,
		`fetch 'https://ann:it's/ok@git.example' failed`:              `fetch 'https://#@git.example' failed`,
		`parse "https://ann:pa/ss@db": invalid port ":pa" after host`: `parse "https://#@db": invalid port "#" after host`,
		`Get "https://db/f?pwd=a!b*c&v=2"`:                            `Get "https://db/f?pwd=#&v=2"`,
		`pull oci://registry:5000/web@sha256:00ff`:                    `pull oci://registry:5000/web@sha256:00ff`,
	} {
		assert.Equal(t, masked(want), new(redact.Redactor).Text(text))
	}
}
