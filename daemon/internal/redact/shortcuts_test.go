package redact

import (
	"encoding/json"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v2"

	"github.com/decklog/decklog/daemon/spec"
)

func joinSome(random *rand.Rand, parts []string, most int) string {
	var text strings.Builder
	for range 1 + random.IntN(most) {
		text.WriteString(parts[random.IntN(len(parts))])
	}
	return text.String()
}

func TestNamesAreReadAsThesePatternsSay(t *testing.T) {
	t.Parallel()
	hump := regexp.MustCompile(`([a-z0-9])([A-Z])|[.-]`)
	patterns := []struct {
		hint hint
		*regexp.Regexp
	}{
		{hintHarmless, regexp.MustCompile(`(^|_)(name|file|path|dir|ttl|length|port|type|stdin)$|(ask|by|com)_?pass$|topology_key$`)},
		{hintSecretGroup, regexp.MustCompile(`(^|_)(secrets|passwords|tokens|credentials?|password)$`)},
		{hintSecret, regexp.MustCompile(`token|secret|passw|passphrase|passcode|credential|conn(ection)?_?str|webhook_url|(slack|teams|discord|chat)_webhook` +
			`|(api|access|app|auth|license|master|private|ssh)_?key` +
			`|(^|_)(pass|pwd|pw|psw|pat|pin|psk|jwt|dsn|creds?|salt|bearer|authorization)(_|$)` +
			`|(^|_)(key|auth)(_(\d+|b64|base64|config|content|data|header|json|pem))?$` +
			`|(pass|pwd|rootpw|bindpw|cookie|otlp_(\w+_)?headers)$|^(bw|op)_session`)},
		{noHint, regexp.MustCompile(``)},
	}
	words := strings.Fields("s x 12 é \u212aey")
	for _, p := range patterns {
		words = append(words, regexp.MustCompile(`[a-z][a-z0-9]+`).FindAllString(p.String(), -1)...)
	}
	check := func(name string) {
		snake := strings.ToLower(hump.ReplaceAllString(name, "${1}_${2}"))
		for _, p := range patterns {
			if p.MatchString(snake) {
				require.Equal(t, p.hint, readName(name), name)
				return
			}
		}
	}
	random := rand.New(rand.NewPCG(1, 3))
	for _, first := range words {
		for _, second := range words {
			check(first + second)
			check(first + "_" + second)
			check(joinSome(random, words, 1) + joinSome(random, []string{"", ".", "-", "_"}, 1) + first + strings.ToUpper(second[:1]) + second[1:])
		}
	}
}

func TestNoEncoderOrParserChangesAPlainText(t *testing.T) {
	t.Parallel()
	parts := strings.Split("a|no|Xy|e|0|17|0x|1e3|2001-12-14| | |#|:|,|-|---|.|_|!|*|?|%|@|`|~|=|+|/|[|]|{|}|&|'|\\|\t|é|"+strings.Repeat("long ", 20), "|")
	random, plain := rand.New(rand.NewPCG(1, 4)), 0
	for range 5000 {
		text := joinSome(random, parts, 6)
		all := forms(text, minSecret)
		if !isPlain(text) || all == nil {
			continue
		}
		plain++
		inJSON, _ := json.Marshal(text)
		want := slices.Concat([]string{unquoted(strconv.Quote(text)), unquoted(string(inJSON))},
			readAsYAML(text, minSecret), readAsYAML(`"`+text+`"`, minSecret), readAsYAML("'"+text+"'", minSecret))
		if inYAML, _ := yaml.Marshal(text); inYAML[0] == '"' {
			want = append(want, unquoted(strings.TrimSpace(string(inYAML))))
		}
		for _, form := range want {
			require.True(t, slices.ContainsFunc(all, func(got string) bool { return unfold(got) == unfold(form) }), "%q as %q", text, form)
		}
	}
	assert.Greater(t, plain, 1000)
}

func TestEscapedHasWhatYAMLQuotes(t *testing.T) {
	t.Parallel()
	parts := strings.Split("a|17|no|.5| | |#|: |\"|'|\\|&|\t|\n|\x00|é|\xff|2001-12-14|"+strings.Repeat("long ", 20), "|")
	random, quoted := rand.New(rand.NewPCG(1, 8)), 0
	for range 5000 {
		text := joinSome(random, parts, 5)
		if inYAML, _ := yaml.Marshal(text); inYAML[0] == '"' {
			quoted++
			want := unfold(unquoted(strings.TrimSpace(string(inYAML))))
			require.True(t, slices.ContainsFunc(escaped(text), func(got string) bool { return unfold(got) == want }), "%q as %q", text, want)
		}
	}
	assert.Greater(t, quoted, 500)
}

func TestCorpusAnswersAlikeBeforeAndAfterItIndexes(t *testing.T) {
	t.Parallel()
	random, letters := rand.New(rand.NewPCG(1, 5)), []string{"a", "b", "c", "é"}
	var c corpus
	var members []string
	for range 20 {
		members = append(members, joinSome(random, letters, 12))
		c.add(members[len(members)-1])
		for range 500 {
			part := joinSome(random, append(letters, "\xff"), 6)
			require.Equal(t, slices.ContainsFunc(members, func(member string) bool { return strings.Contains(member, part) }), c.hasPart(part), "%q in %q", part, members)
		}
	}
	assert.Positive(t, c.indexed)
}

func TestCuesAreFoundAtAnyPlaceInAnyCase(t *testing.T) {
	var c cues
	words := []string{"pw", "key", "-u", "pass"}
	for i, word := range words {
		c.add(1<<i, word)
	}
	random := rand.New(rand.NewPCG(1, 6))
	for range 3000 {
		text := joinSome(random, strings.Fields("p P w K ey - u as S 0 7"), 8)
		var want uint64
		for i, word := range words {
			if strings.Contains(strings.ToLower(text), word) {
				want |= 1 << i
			}
		}
		require.Equal(t, want, c.in(text), text)
	}
}

func TestUnfoldLeavesOneSpaceBetweenWords(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 7))
	for range 5000 {
		text := joinSome(random, []string{"a", "word", "!", "é", "\xa0", "\x00", "a b", "c d", " ", " ", "\t", "\r\n"}, 12)
		words := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \t\r\n", r) })
		require.Equal(t, strings.Join(words, " "), unfold(text), "%q", text)
	}
}

func TestMaskingAHarmlessLineAllocatesNothing(t *testing.T) {
	var r Redactor
	r.AddSecrets("correct-horse-battery")
	r.AddValues(spec.Values{"domain": "shop.example.com", "password": "hunter2hunter2"})
	mask := r.Lines()
	assert.Zero(t, testing.AllocsPerRun(10, func() { mask(`11:11:43 INFO copied table="orders" rows=18234 from https://db.example/shop`) }))
}

func TestOrdinaryValuesAreWorkedOutOnlyForAMessage(t *testing.T) {
	var r Redactor
	r.AddValues(spec.Values{"host": "db.internal", "password": "hunter2"})
	assert.Equal(t, "db.internal "+Mask, r.Secrets("db.internal hunter2"))
	assert.Equal(t, []string{"db.internal"}, r.texts.pending[ordinaryValue])
	assert.Equal(t, Mask, r.Text("db.internal"))

	r.AddValues(spec.Values{"host": "db.elsewhere"})
	assert.Equal(t, Mask+" "+Mask, r.Text("db.internal db.elsewhere"))
}
