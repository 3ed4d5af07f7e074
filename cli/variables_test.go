package cli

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
