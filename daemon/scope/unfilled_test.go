package scope

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestATokenThatNamesNothingIsAnErrorOutsideOfComments(t *testing.T) {
	const token = "###ZARF_VAR_NONE###"
	s := &Scope{Variables: map[string]Variable{"A": {Value: "###ZARF_VAR_A###"}}}
	for _, text := range []string{
		token, "a: " + token, "# note\na: '" + token + "'", `a: "b #c ` + token + `"`, "a: b#c" + token,
		"a: ###ZARF_VAR_A### " + token, "a: ###ZARF_CONST_A###",
	} {
		_, err := s.Tokens(text)
		assert.ErrorIs(t, err, ErrUnfilled, text)
	}
	for _, text := range []string{"# " + token, "a: 1\n  #b: '" + token + "'", `a: "b" # or ` + token, "###ZARF_TEMP###"} {
		got, err := s.Tokens(text)
		require.NoError(t, err, text)
		assert.Equal(t, text, got)
	}

	got, err := s.Awaiting([]string{"NONE"}).Tokens(token)
	require.NoError(t, err)
	assert.Equal(t, token, got)
	assert.NotContains(t, s.Variables, "NONE")
}
