package redact_test

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/internal/redact"
	"github.com/decklog/decklog/events"
)

// outputs returns what each kind of output makes of a text, with a redactor that has been told no secret.
func outputs(text string) map[string]string {
	var r redact.Redactor
	r.AddNames("external-secrets")
	lines, next := strings.Split(text, "\n"), r.Lines()
	for i, line := range lines {
		lines[i] = next(line)
	}
	return map[string]string{"message": r.Text(text), "notes": r.Secrets(text), "command": r.Command(text), "stream": strings.Join(lines, "\n")}
}

func TestEveryOutputMasksEveryForm(t *testing.T) {
	// The secret stands where § does.
	for _, form := range []string{
		"requirepass §", "  requirepass §\r", "<password>§</password>", `<token kind="a">§</token>`, "user:§@tcp(db)",
		"password: §", "- password: § # old", "password:§", "map[password:§]", "the password: § is wrong", "password => §",
		"DB_PASSWORD=§", "+ export DB_PASSWORD=§", "password = §", "Server=db;Password=§;", "--set=auth.password=§",
		"+ tool --password § --port 1", "tool --password \\\n  § \\\n  --port 1", "docker login -u ann \\\n  -p § registry",
		"args: [--password, §]", "args:\n- --password\n- §\n- --port",
		"password: |\n  §\nuser: ann", "- password: >-\n\n    §\n  user: ann",
		"- name: DB_PASSWORD\n  value: §\n- name: A\n  value: b", "{name: DB_PASSWORD, value: §}",
		"-----BEGIN RSA PRIVATE KEY-----\n§\n-----END RSA PRIVATE KEY-----\nDone", "-----BEGIN PRIVATE KEY-----\npod | §",
		"-----BEGIN PRIVATE KEY----- § -----END PRIVATE KEY----- -----BEGIN PRIVATE KEY----- § -----END PRIVATE KEY-----",
		"vault login §", "vault login -no-print §; ls", "vault operator unseal §", "mc alias set store http://minio admin §",
		"kubectl create secret generic db --from-literal=admin=§ \\\n --from-literal 'b=§' | tee --from-literal=a=b",
		"> Authorization: Basic §", "curl -u ann:§ api", "mysql -h db -p§ shop", "https://hooks.slack.com/services/§",
	} {
		for _, secret := range []string{"hunter2", "Xy7Qp0Zr"} {
			for output, got := range outputs(strings.ReplaceAll(form, "§", secret)) {
				assert.Equal(t, strings.ReplaceAll(form, "§", redact.Mask), got, output)
			}
		}
	}
	for text, want := range map[string]string{
		`{"access_token":"a\"b c","n":1}`:                       `{"access_token":#,"n":1}`,
		`["--password","a b","--port"]`:                         `["--password",#,"--port"]`,
		"  \"--password\",\n  \"a b\",":                         "  \"--password\",\n  #,",
		"\"name\": \"API_TOKEN\",\n\"value\": \"b\"":            "\"name\": \"API_TOKEN\",\n\"value\": #",
		"password: swordfish":                                   "password: #",
		"your password: swordfish":                              "your password: #",
		"password: 'it''s'":                                     "password: #",
		"got ghp_" + strings.Repeat("a", 36) + " back":          "got # back",
		"got eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln for you": "got # for you",
	} {
		for output, got := range outputs(text) {
			assert.Equal(t, masked(want), got, output)
		}
	}
}

func TestEveryOutputLeavesMessagesAndInstructions(t *testing.T) {
	for _, text := range []string{
		`secret "db" not found`, "token: expired", "token expired", "secret/db-password created", "invalid bearer token, try again",
		`read the package secret: Get "https://api": connection refused`, "getting credentials: exec: executable aws not found",
		"give --set DB_PASSWORD=VALUE", "give --set DB_PASSWORD=VALUE, or --set DB_PASSWORD= if it needs none", "give --set-values db.password=VALUE",
		"refresh the token: 401 Unauthorized", "get-token: exit status 1", "spec.password: Required value",
		`secrets is forbidden: User "system:serviceaccount:external-secrets:default" cannot list`,
		"pull ghcr.io/x/external-secrets:main and sealed-secrets:v0.9.1", "release external-secrets: web-0 is not ready",
		"at '/password': got number, want string", "give --password, or log in", "--token is required", `read -p "Password: " word`,
		"automountServiceAccountToken: false", "secretName: db", "key: password", `password: ""`, "token: /var/run/token",
		"- name: DB_PASSWORD\n  valueFrom: {}\n- value: shown", "- --use-token\n- --verbose", "docker login --password-stdin registry",
		`export PASSWORD=$(kubectl get secret -n shop db -o jsonpath="{.data.password}" | base64 -d)`,
		`echo "Password: $(kubectl get secret db)"`, "Get the password: helm get notes db", "--set auth.password=<password>",
		`kubectl run c --env="PGPASSWORD=$PASSWORD" -- mysql -p"${PASSWORD}" --token ${TOKEN}`, "vault login -method=oidc role=dev",
		"kubectl create configmap c --from-literal=mode=fast", "password: [redacted]", `{"token":null,"spec":{"useToken":false},"n":1}`,
		"no -----BEGIN PRIVATE KEY----- in the file\nthe key is missing\n\n\n\n\nE0101 at /etc/tls",
	} {
		for output, got := range outputs(text) {
			assert.Equal(t, text, got, output)
		}
	}
}

func TestAnyTextCanBeMasked(t *testing.T) {
	t.Parallel()
	parts := strings.Split("password|--token|name|value|:|=| |\n|\r|\\|\"|'|,|-|- |<|>|</|[|&|?|x|\xff|-----BEGIN PRIVATE KEY-----|-----END|login -p |: >\n", "|")
	random := rand.New(rand.NewPCG(1, 3))
	for range 3000 {
		var text strings.Builder
		for range random.IntN(14) {
			text.WriteString(parts[random.IntN(len(parts))])
		}
		require.NotPanics(t, func() { outputs(text.String()) }, "%q", text.String())
	}
}

func TestWordsThatLookGeneratedAreNotRecorded(t *testing.T) {
	for word, secret := range map[string]bool{
		"q7Rk2ZpX9vLm4TnB8cWd": true, "wJalrXUtnFEMI/K7MDENG/bPxRfiCY3xAMp1eKEy": true, "0123456789abcdef0123456789abcdef": true,
		"ValidatingWebhookConfiguration": false, "AmazonEC2ContainerRegistryReadOnly": false, "/opt/App/releases/2024-01-01T10/bin": false,
		"zarf-c9bdf6525e807c10efeaccd837b51c7e5911324c": false, "c9bdf6525e807c10efeaccd837b51c7e5911324c": false, "ZARF_VAR_S3_BUCKET_NAME_2": false,
	} {
		r := &redact.Redactor{}
		got, err := json.Marshal(concealed(t, r, events.DefinitionRecorded{Definition: events.Definition{
			Package:    map[string]json.RawMessage{"constants": []byte(`[{"name":"TOK","value":"` + word + `"}]`)},
			Components: []events.ComponentDefinition{{Spec: []byte(`{"actions":{"onRemove":{"before":[{"cmd":"register ` + word + `"}]}}}`)}},
		}}))
		require.NoError(t, err)
		assert.Equal(t, secret, !strings.Contains(string(got), word), word)
		assert.Equal(t, secret, r.Text(word) != word, "%s in the command's output", word)
	}
}

func TestNameOfAVariableIsNoPieceOfItsValue(t *testing.T) {
	var r redact.Redactor
	r.AddSecrets("myLicense1")
	assert.Equal(t, masked("$ZARF_CONST_LICENSE_KEY A_#"), r.Text("$ZARF_CONST_LICENSE_KEY A_LICENSE"))
}
