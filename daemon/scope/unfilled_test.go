package scope

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/internal/airgap/zarfstate"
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

func TestAMisspeltTokenIsAnError(t *testing.T) {
	s := &Scope{Variables: map[string]Variable{"DB_PASSWORD": {Value: "live"}}}
	for _, token := range []string{
		"###ZARF_VAR_db_password###", "###ZARF_DB_PASSWORD###", "###ZARF_VAR_DB-PASSWORD###", "###ZARF_VAR_DB_PASSWORD##", "###ZARF_VAR_DB_PASSWORD",
		"##ZARF_VAR_DB_PASSWORD###", "###zarf_var_db_password###", "###ZARF_PKG_TMPL_DB_PASSWORD###", "###ZARF_REGISTY###",
	} {
		for _, text := range []string{"password: " + token, `password: "` + token + `"`} {
			_, err := s.Tokens(text)
			require.ErrorIs(t, err, ErrUnfilled, text)
			assert.ErrorContains(t, err, "the token "+token+" has no value")
			assert.Equal(t, err, s.CheckTokens(text))
			assert.True(t, HasToken([]byte(text)), text)
		}
		assert.NoError(t, s.CheckTokens("a: b # not "+token))
	}
	for _, text := range []string{"### ZARF ###", "##ZARF_CONFIG=a", "###ZARF_VAR_{{ .Values.name }}###", "###ZARF_DATA_INJECTION_MARKER###"} {
		got, err := s.Tokens(text)
		require.NoError(t, err, text)
		assert.Equal(t, text, got)
	}
}

func TestNoTokenOfZarfsOwnLooksMisspelt(t *testing.T) {
	state := &zarfstate.State{}
	agents, err := state.TokensOf("zarf-agent")
	require.NoError(t, err)
	for _, tokens := range []map[string]string{state.Tokens(), agents} {
		for name := range tokens {
			assert.NoError(t, (&Scope{}).CheckTokens("###ZARF_"+name+"###"))
		}
	}
}
