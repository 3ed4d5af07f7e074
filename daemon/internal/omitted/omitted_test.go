package omitted

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

func TestWhatAnOmittedVariableWouldReplace(t *testing.T) {
	tree := func(text, word string) (parsed Tree) {
		require.NoError(t, yaml.Unmarshal([]byte(strings.ReplaceAll(text, "WORD", word)), &parsed))
		return parsed
	}
	for name, test := range map[string]struct{ template, instead, live, want string }{
		"a password":                 {"db: {password: 'WORD'}", "", "db: {password: hunter2}", "db.password"},
		"a number, by a bare token":  {"port: WORD", "", "port: 80", "port"},
		"a map":                      {"resources: WORD", "", "resources: {cpu: 1}", "resources"},
		"a part of a URL":            {"url: 'pg://me:WORD@new'", "", "url: 'pg://me:hunter2@old'", "url"},
		"a line of a file":           {`conf: "log debug\npass WORD\n"`, "", `conf: "log info\npass hunter2\n"`, "conf"},
		"a whole file":               {`pem: "WORD\n"`, "", `pem: "BEGIN\nEND\n"`, "pem"},
		"an item that has moved":     {"env: [{name: A, value: ''}, {name: B, value: 'WORD'}]", "", "env: [{name: B, value: hunter2}]", "env[B].value"},
		"an argument":                {"args: [-v, --pass=WORD]", "", "args: [--pass=hunter2]", "args[]"},
		"a password, by its default": {"password: WORD", "change-me", "password: hunter2", "password"},

		"what was empty":             {"password: 'WORD'", "", "password: ''", ""},
		"what was null":              {"password: WORD", "", "password: null", ""},
		"what is new":                {"password: 'WORD'", "", "other: hunter2", ""},
		"a new line of a file":       {`conf: "log debug\npass WORD\n"`, "", `conf: "log info\n"`, ""},
		"the rest of a text":         {"url: 'pg://me:WORD@new'", "", "url: 'pg://me:@old'", ""},
		"what was the default":       {"password: WORD", "change-me", "password: change-me", ""},
		"an empty one, by a default": {"password: WORD", "change-me", "password: ''", ""},
	} {
		err := Check(tree(test.template, Marker("DB_PASSWORD", test.instead)), tree(test.template, test.instead), tree(test.live, ""))
		if test.want == "" {
			assert.NoError(t, err, name)
		} else {
			assert.Equal(t, &Error{Variable: "DB_PASSWORD", Path: test.want}, err, name)
		}
	}
}

func TestATemplatesOwnFallbackMayChange(t *testing.T) {
	assert.NoError(t, Check(Tree{"image": "app:" + Marker("TAG", "")}, Tree{"image": "app:1.1"}, Tree{"image": "app:1.0"}))
}
