package flagset

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAssignments(t *testing.T) {
	got, err := assignments("--set", []string{"a=1,B=2", `LIST=x,y, z`, `JSON={"a":1,"b":2}`, "PAD=YQ==", "EMPTY=", "A=last"})
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"A": "last", "B": "2", "LIST": "x,y, z", "JSON": `{"a":1,"b":2}`, "PAD": "YQ==", "EMPTY": ""}, got)

	got, err = assignments("--set", []string{`DN=cn=admin\,dc=example,NEXT=a\,b`})
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"DN": "cn=admin,dc=example", "NEXT": `a\,b`}, got)

	_, err = assignments("--set", []string{"A=1", "hunter2"})
	assert.EqualError(t, err, "--set number 2 is not of the form NAME=value")
}

func TestAssignmentsInDoubleQuotes(t *testing.T) {
	got, err := assignments("--set", []string{`"dn=cn=admin,dc=example",B=2,"C=say ""hi"""`, `"D=x,y"`, `E="kept"`, `F=["a","b=c"]`})
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"DN": "cn=admin,dc=example", "B": "2", "C": `say "hi"`, "D": "x,y", "E": `"kept"`, "F": `["a","b=c"]`}, got)

	_, err = assignments("--set", []string{`A=1,"B=x,y"`})
	assert.EqualError(t, err, "--set number 1 has a pair in double quotes after one without; give that pair a --set of its own")

	_, err = assignments("--set", []string{`"A=unclosed`})
	assert.EqualError(t, err, "--set number 1 is not of the form NAME=value")
}

func TestABundlesVariablesMayNameTheirPackage(t *testing.T) {
	got, err := bundleAssignments("--set", []string{"a=1,2,my-app.b=x,c=y"})
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"A": "1,2", "MY-APP.B": "x", "C": "y"}, got)
}
