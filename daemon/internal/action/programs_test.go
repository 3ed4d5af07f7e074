package action

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWhichCommandsRunOtherPrograms(t *testing.T) {
	for _, cmd := range []string{
		"cd scripts && ./inner.sh", ". ./env.sh", "python3 clean.py", "make clean", "cat clean | sh", `"./clean"`, "$TOOL destroy",
		"A=1 ./clean", "A=$(date) ./clean", `echo "$(./clean)"`, "echo `./clean`", `echo "$(echo "a"; ./clean "b")"`,
		"if ./clean; then true; fi", "for a in b; do ./clean; done", "# don't\n./clean\n# isn't", "echo a#b; ./clean", "true 2>&1 & ./clean",
		"./zarf package remove other",
	} {
		assert.True(t, RunsOtherPrograms(cmd), cmd)
	}
	for _, cmd := range []string{
		"", "rm -r data", "./zarf tools kubectl get pods 2>&1 | grep web", `echo "gone (for good); bye" 'a|b' # or; not`,
		"set -e\nNS=shop\nhelm uninstall web \\\n  -n $NS", "if test -e a; then rm a; fi", "test -e a || { touch a; exit 1; }",
		"# note\necho $(date)", "(cd data && rm a)",
	} {
		assert.False(t, RunsOtherPrograms(cmd), cmd)
	}
}
