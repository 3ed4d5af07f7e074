package redact

import (
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func randomText(random *rand.Rand, most int) string {
	parts := []string{"a", "ab", "Xy", "7", "é", "٣", " ", "\n", "\t", `"`, "'", `\`, "-", "\xff"}
	var text strings.Builder
	for range random.IntN(most) {
		text.WriteString(parts[random.IntN(len(parts))])
	}
	return text.String()
}

func TestScannersAgreeWithPatterns(t *testing.T) {
	scanners := map[*regexp.Regexp]func(string, func(span)){
		regexp.MustCompile(`"((?:[^"\\]|\\.)*)"`): func(text string, visit func(span)) { visitQuoted(text, '"', visit) },
		regexp.MustCompile(`'([^']*)'`):           func(text string, visit func(span)) { visitQuoted(text, '\'', visit) },
		regexp.MustCompile(`([\pL\d]{6,})`):       visitWords,
	}
	random := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		text := randomText(random, 30)
		for pattern, scan := range scanners {
			var want, got []span
			for _, match := range pattern.FindAllStringSubmatchIndex(text, -1) {
				want = append(want, span{match[2], match[3]})
			}
			scan(text, func(s span) { got = append(got, s) })
			require.Equal(t, want, got, "%s in %q", pattern, text)
		}
	}
}

func TestIndexFindsEveryFormHoweverItIsFolded(t *testing.T) {
	t.Parallel()
	random, matches := rand.New(rand.NewPCG(1, 2)), 0
	for range 300 {
		text := randomText(random, 40) + "."
		var forms index
		var members set
		for range 5 {
			from := random.IntN(len(text))
			members.add(unfold(text[from:min(len(text), from+random.IntN(9))]), unfold(randomText(random, 5)))
			forms.add(unfold(text[from:min(len(text), from+random.IntN(9))]), ordinaryValue)
		}
		for _, member := range slices.Sorted(maps.Keys(members)) {
			forms.add(member, secret)
		}
		var want, got []span
		for from := range len(text) {
			for to := from + 1; to <= len(text); to++ {
				if !isBlank(text[from]) && !isBlank(text[to-1]) && members[strings.Join(strings.Fields(text[from:to]), " ")] {
					want = append(want, span{from, to})
				}
			}
		}
		forms.find(unfold(text), secret, func(s span, _ class) { got = append(got, s) })
		require.ElementsMatch(t, want, refold(text, got), "%v in %q", members, text)
		matches += len(want)
	}
	require.Positive(t, matches)
}

func BenchmarkText(b *testing.B) {
	const line = `2026-12-27T11:11:43Z INFO migrating table="orders" rows=18234 from https://db.example/shop, which took 1.2s`
	var r Redactor
	r.AddSecrets("correct-horse-battery")
	r.AddValues(map[string]any{"domain": "shop.example.com", "password": "hunter2hunter2"})
	b.SetBytes(int64(len(line)))
	for b.Loop() {
		r.Text(line)
	}
}
