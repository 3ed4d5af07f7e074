package source

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
)

func withOnDeploy(cmd string) string {
	return oneChart + "    actions: {onDeploy: {before: [{cmd: " + strconv.Quote(cmd) + "}]}}\n"
}

func TestWhichSecretsAreGivenAndNeeded(t *testing.T) {
	const own = "db: {token: own, password: '', apiKey: a, user: a, createSecret: false}"
	const declared = `variables: [{name: WORD, sensitive: true}, {name: DB_PASSWORD, default: change-me}, {name: API_TOKEN}, {name: COLOR}]
values: {files: [own.yaml]}
`
	for name, test := range map[string]struct {
		cmd                  string
		opts                 Options
		given, reset, needed []string
	}{
		"what a command names":      {cmd: "echo $ZARF_VAR_WORD $ZARF_VAR_COLOR", needed: []string{"WORD"}},
		"what a program might read": {cmd: "terraform apply", needed: []string{"WORD", "DB_PASSWORD", "API_TOKEN"}},
		"variables": {
			cmd: "terraform apply", opts: Options{Variables: map[string]string{"WORD": "a", "DB_PASSWORD": "change-me", "API_TOKEN": "", "COLOR": "red"}},
			given: []string{"WORD"}, reset: []string{"DB_PASSWORD", "API_TOKEN"},
		},
		"values": {
			cmd: "true", opts: Options{SetValues: []string{"db.password=a,db.token=own,db.apiKey=,db.user=ann,db.createSecret=true"}},
			given: []string{".db.password"}, reset: []string{".db.token", ".db.apiKey"},
		},
	} {
		found := files{"zarf.yaml": withOnDeploy(test.cmd) + declared, "own.yaml": own}.load(t, test.opts).Secrets
		assert.ElementsMatch(t, test.given, found.Given, name)
		assert.ElementsMatch(t, test.reset, found.Reset, name)
		assert.ElementsMatch(t, test.needed, found.Needed, name)
	}
}

func TestCommandThatWouldExpandANameToNothingIsRefused(t *testing.T) {
	t.Setenv("ZARF_VAR_INHERITED", "a")
	const declared = "variables: [{name: ASKED, prompt: true}, {name: EMPTY}]\nconstants: [{name: APP, value: shop}]\n"
	for cmd, want := range map[string]string{
		"rm -r data/$ZARF_VAR_ASKED":  "uses $ZARF_VAR_ASKED, which has no value; give --set ASKED=VALUE",
		"rm -r data/${TF_VAR_other}":  "give --set OTHER=VALUE",
		"rm -r data/$ZARF_CONST_APPS": "add that constant",

		"echo $ZARF_VAR_EMPTY $TF_VAR_empty $ZARF_CONST_APP $ZARF_VAR_INHERITED": "",
		"echo ${ZARF_VAR_ASKED:-none}, as ZARF_VAR_OTHER is not set":             "",
		`if [ -n "$ZARF_VAR_OTHER" ]; then rm -r "data/$ZARF_VAR_OTHER"; fi`:     "",
	} {
		source := files{"zarf.yaml": withOnDeploy(cmd) + declared}
		if want == "" {
			source.load(t, Options{})
			continue
		}
		assert.Contains(t, source.fail(t, Options{}), want, cmd)
	}
	files{"zarf.yaml": withOnDeploy("echo $ZARF_VAR_ASKED") + declared}.load(t, Options{Variables: map[string]string{"ASKED": ""}})
}
