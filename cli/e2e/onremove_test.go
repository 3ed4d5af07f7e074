package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/events"
)

const declaresInputs = "constants: [{name: APP, value: store}]\nvariables: [{name: SITE, default: red}, {name: WORD, sensitive: true, default: stock}]"

func noting(name, words string) component {
	return config(name, "1").withOnRemove(`{after: [{cmd: 'echo "` + words + `" >> notes', template: true}]}`)
}

func TestOnRemoveGetsWhatItsOwnDeployHad(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	const words = "$ZARF_CONST_APP/$ZARF_VAR_SITE/###ZARF_VAR_SITE###/{{ .Variables.SITE }}"
	one, two, three := noting("one", "one:"+words), noting("two", "two:"+words), noting("three", "three:"+words)
	e.ok("deploy", e.declaring(e.shop(one, two), declaresInputs), "--set", "SITE=c0balt")
	renamed := strings.Replace(declaresInputs, "store", "market", 1)
	e.ok("deploy", e.declaring(e.shop(one), renamed), "--prune", "--set", "SITE=t3al")
	e.ok("deploy", e.declaring(e.shop(one, three), renamed))
	assert.Equal(t, []string{"two:store/c0balt/c0balt/c0balt"}, e.notes())
	assert.NotContains(t, e.export(), "c0balt")

	fresh := e.otherMachine().withoutDaemon()
	fresh.ok("rollback", "shop", "--to", "2", "--yes")
	fresh.ok("remove", "shop", "--yes")
	assert.Equal(t, []string{"three:market/red/red/red", "one:market/t3al/t3al/t3al"}, fresh.notes())
}

func TestOnRemoveThatNamesAnUnsetVariableIsRefusedBeforeAnyStep(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	e.sensitive = []string{"s3nsitive-word"}
	one, two := config("one", "1"), noting("two", "data/$ZARF_VAR_WORD")
	e.ok("deploy", e.declaring(e.shop(one), declaresInputs))
	both := e.declaring(e.shop(one, two), declaresInputs)
	e.ok("deploy", both, "--set", "WORD=s3nsitive-word")

	before, without := e.export(), e.declaring(e.shop(config("one", "2")), declaresInputs)
	for _, args := range [][]string{{"remove", "shop", "--yes"}, {"rollback", "shop", "--yes"}, {"deploy", without, "--prune"}} {
		assert.Contains(t, e.exits(2, args...).stderr, "two/after/1 names the variable WORD, which is not on record; give --set WORD=VALUE")
	}
	assert.Equal(t, before, e.export())

	e.ok("rollback", "shop", "--yes", "--set", "WORD=s3nsitive-word")
	e.ok("deploy", both)
	e.ok("deploy", without, "--prune", "--set", "WORD=pruned")
	e.ok("deploy", both)
	e.ok("remove", "shop", "--yes", "--skip", "two/after/1")
	assert.Equal(t, []string{"data/s3nsitive-word", "data/pruned"}, e.notes())
}

func TestOnRemoveStartsNoProgramWithoutItsVariables(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	e.write("scripts/inner.sh", `echo "$ZARF_VAR_SITE/$ZARF_VAR_WORD" >> ../notes; test -e mended`)
	one, two := config("one", "1"), component{name: "two", onRemove: `{before: [{cmd: cd scripts && sh inner.sh, maxRetries: 0}]}`}
	e.ok("deploy", e.declaring(e.shop(one, two), declaresInputs))
	assert.Contains(t, e.exits(2, "remove", "shop", "--yes").stderr, "may read the variable WORD, which is not on record; give --set WORD=VALUE")
	assert.Contains(t, e.exits(2, "remove", "shop", "--yes", "--set", "WORD=given,STIE=blue").stderr, `did you mean "SITE"?`)

	e.exits(1, "remove", "shop", "--yes", "--set", "WORD=given")
	assert.NotContains(t, e.ok("status", "shop").stdout, "run it yourself", "that line would lack the variables")
	assert.Equal(t, []string{"red/given"}, e.notes())
}

func TestRecoveryRunsOnRemoveWithItsInputs(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	e.ok("deploy", e.declaring(e.shop(config("one", "1").withOnRemove(`{before: [{env: [SSO_SECRET=ss0-in-the-env],
      cmd: 'test -e began || { touch began; echo started; tail -f /dev/null; }; echo $ZARF_CONST_APP $ZARF_VAR_WORD $SSO_SECRET >> notes'}]}`)), declaresInputs))
	e.start("remove", "shop", "--yes", "--set", "WORD=given").awaitSaying("| started").kill()
	e.ok("recover")
	assert.Equal(t, []string{"store", "given", "ss0-in-the-env"}, e.notes())
}

func TestLineToRunByHandStopsAtAnUnsetConstant(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	e.ok("deploy", e.declaring(e.shop(component{name: "one", onRemove: `{before: [{cmd: 'test -e mended; echo data/$ZARF_CONST_APP >> notes', maxRetries: 0}]}`}), declaresInputs))
	e.exits(1, "remove", "shop", "--yes")
	_, line, _ := strings.Cut(e.ok("status", "shop").stdout, "run it yourself: ")
	line, _, _ = strings.Cut(line, "\n")
	e.write("mended", "")
	assert.Contains(t, e.spawn("sh", "-c", line).wait().stderr, "ZARF_CONST_APP")
	e.spawn("sh", "-c", "ZARF_CONST_APP=store; "+line).exits(0)
	assert.Equal(t, []string{"data/store"}, e.notes())
}

func TestDaemonRemovesOnlyWithEveryInput(t *testing.T) {
	e := newCRDEnv(t)
	e.daemon("--crd")
	e.ok("deploy", e.declaring(e.shop(noting("one", "$ZARF_VAR_SITE")), declaresInputs), "--set", "SITE=blue")
	e.deletePackage()
	e.awaitPhase("Removed")
	assert.Equal(t, []string{"blue"}, e.notes())

	e.ok("deploy", e.declaring(e.shop(noting("one", "$ZARF_VAR_WORD")), declaresInputs))
	e.deletePackage()
	e.awaitPhase("RemovalFailed")
	assert.Contains(t, e.expect(events.PhaseRemovalFailed, events.ReasonUnconfirmed).Message, "--set WORD=VALUE")
	assert.Equal(t, "1", e.value("one"))
	e.ok("remove", "shop", "--yes", "--set", "WORD=given")
	assert.Equal(t, []string{"blue", "given"}, e.notes())
}

func TestRemovalThatAnEarlierVersionBeganRunsNothingWithoutItsInputs(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	e.ok("deploy", e.declaring(e.shop(component{name: "one", onRemove: `{before: [{cmd: 'echo started; tail -f /dev/null'}, {cmd: 'echo data/$ZARF_VAR_WORD >> notes'}]}`}), declaresInputs))
	e.start("remove", "shop", "--yes", "--retries", "0", "--set", "WORD=given").awaitSaying("| started").kill()

	// That version saved neither the actions nor their variables.
	files, err := filepath.Glob(filepath.Join(e.home, "run", "*.json"))
	require.NoError(t, err)
	require.Len(t, files, 1)
	require.NoError(t, os.WriteFile(files[0], fmt.Appendf(nil, `{"dir": %q, "env": [], "scope": {}}`, e.dir), 0o600))
	e.try("recover")
	assert.Contains(t, e.expect(events.PhaseRemovalFailed, events.ReasonActionFailed).Message, "give --set WORD=VALUE")
	assert.Empty(t, e.notes())
}
