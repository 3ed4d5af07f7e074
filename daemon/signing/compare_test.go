package signing_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/signing"
)

// opensshAccepts runs ssh-keygen -Y verify on a signature's file.
func opensshAccepts(principal, signers, signature string, args ...string) bool {
	verify := exec.Command("ssh-keygen", append([]string{"-Y", "verify", "-n", "decklog", "-I", principal, "-f", signers, "-s", signature}, args...)...)
	verify.Stdin = bytes.NewReader(message)
	return verify.Run() == nil
}

// chooser makes the choices of a generated case.
type chooser struct{ *rand.Rand }

func (c chooser) of(choices ...string) string { return choices[c.IntN(len(choices))] }

// mostly returns the usual choice, and now and then an odd one.
func (c chooser) mostly(usual string, odd ...string) string {
	if c.IntN(10) == 0 {
		return c.of(odd...)
	}
	return usual
}

func (c chooser) list(least, most int, item func() string) string {
	items := make([]string, least+c.IntN(most-least+1))
	for i := range items {
		items[i] = item()
	}
	return strings.Join(items, ",")
}

// somePrincipals has a name that fits each list of [chooser.principals], if any name does.
var somePrincipals = []string{"ci@a", "other@a", "ci@b"}

func (c chooser) principals() string {
	list := c.list(1, 3, func() string { return c.of("", "", "", "!") + c.of("ci@a", "ci@a", "*@a", "ci@?", "*") })
	return c.mostly(list, `"`+list+`"`, `"`+list, list+",", ","+list, `""`, `c"i@a"`)
}

// time is close to noon UTC on 1 July 2030, or is odd.
func (c chooser) time() string {
	digits := c.of("20300701", "20300702", "203007011200", "20300701115959", "20300701120000", "20300701120001", "203007010730", "203007010659")
	return c.mostly(digits, "20300631", "20300632", "20301301", "203007012400", "20300701115960", "2030070112", "19700101", "2030-07-01", "") +
		c.mostly(c.of("", "Z", "z", "UTC", "utc"), "GMT", "ZZ", " Z")
}

func (c chooser) option() string {
	name, value := c.of("valid-after", "valid-before"), c.time()
	if c.IntN(2) == 0 {
		name = "namespaces"
		value = c.list(1, 2, func() string {
			return c.mostly(c.of("decklog", "deck*", "*", "git"), "!decklog", "!git", "", "a b", `a\"b`, `a\`, "DECKLOG")
		})
	}
	return c.mostly(name+`="`+value+`"`, strings.ToUpper(name)+`="`+value+`"`, name+"="+value, name+`="`+value, name+`="`+value+`"x`, name,
		"", "restrict", `cert-authority="yes"`, "CERT-AUTHORITY", "cert-authorityx")
}

// line is about a key, or about it as an authority.
func (c chooser) line(key string, authority bool) string {
	options := c.list(0, 2, c.option)
	if authority {
		options = strings.TrimSuffix("cert-authority,"+options, c.mostly(",", ""))
	}
	blank := func() string { return c.mostly(" ", "\t", "  ") }
	kind, blob := strings.Fields(key)[0], strings.Fields(key)[1]
	return c.mostly("", " ", "\t", "#") + c.principals() + blank() + options + blank() + c.mostly(kind, kind, "ssh-rsa", "") + blank() +
		c.mostly(blob, blob, blob[:len(blob)-4], blob+"x") + c.of("", ` a "comment`) + c.mostly("\n", "\r\n", " \n")
}

func TestGeneratedLinesAreJudgedAsByOpenSSH(t *testing.T) {
	const zone = "America/New_York"
	local, err := time.LoadLocation(zone)
	require.NoError(t, err)
	defer func(was *time.Location) { time.Local = was }(time.Local)
	time.Local = local
	t.Setenv("TZ", zone)
	at := time.Date(2030, time.July, 1, 12, 0, 0, 0, time.UTC)

	key, authority := newKey(t), newKey(t)
	keygen(t, "-s", authority, "-I", "id", "-n", "ci@a,other@a", key+".pub")
	startAgent(t, key)
	signatures := map[bool][]byte{false: signedBy(t, key), true: signedBy(t, key+"-cert.pub")}
	listed := map[bool]string{false: textOf(t, key+".pub"), true: textOf(t, authority+".pub")}

	const cases = 400
	accepted := 0
	for seed := range uint64(cases) {
		c := chooser{rand.New(rand.NewPCG(seed, 0))}
		certified := c.IntN(2) == 0
		text := c.line(listed[certified], certified)
		if c.IntN(5) == 0 {
			text += c.line(listed[c.IntN(2) == 0], c.IntN(2) == 0)
		}
		signers, signature := saved(t, text), saved(t, string(signatures[certified]))
		theirs := slices.ContainsFunc(somePrincipals, func(name string) bool {
			return opensshAccepts(name, signers, signature, "-O", "verify-time="+at.Format("20060102150405Z"))
		})
		allowed, err := signing.ReadAllowed(signers)
		if err == nil {
			_, err = allowed.Verify(message, signatures[certified], at)
		}
		assert.Equal(t, theirs, err == nil, "seed %d, certified %t: %q: %v", seed, certified, text, err)
		if theirs {
			accepted++
		}
	}
	assert.InDelta(t, cases/2, accepted, cases/3, "both verdicts are common")
}

func TestKeysAreRevokedAsByOpenSSH(t *testing.T) {
	key, authority, other := newKey(t), newKey(t), newKey(t)
	keygen(t, "-s", authority, "-I", "build 7", "-z", "70", "-n", "ci@a", key+".pub")
	startAgent(t, key)
	public, certificate := textOf(t, key+".pub"), textOf(t, key+"-cert.pub")
	signers := saved(t, "ci@a "+public+"ci@a cert-authority "+textOf(t, authority+".pub"))
	signatures := [][]byte{signedBy(t, key), signedBy(t, key+"-cert.pub")}
	krl := func(issuer, specification string) string {
		path := filepath.Join(t.TempDir(), "krl")
		keygen(t, "-k", "-f", path, "-s", issuer, saved(t, specification))
		return textOf(t, path)
	}
	// ssh-keygen writes serials that are close together as a bitmap.
	everyOther := func(first int) (specification string) {
		for i := range 20 {
			specification += fmt.Sprintln("serial:", first+2*i)
		}
		return specification
	}
	own := authority + ".pub"
	none, both, certified := []bool{false, false}, []bool{true, true}, []bool{false, true}

	for name, c := range map[string]struct {
		file string
		// refused is about the plain key, and about its certificate.
		refused []bool
	}{
		"an empty file":                  {"", none},
		"a list of others":               {"# a comment\n\n  " + textOf(t, other+".pub"), none},
		"a list with the key":            {textOf(t, other+".pub") + public, both},
		"a list with the certificate":    {certificate, both},
		"a list with the authority":      {textOf(t, own), certified},
		"a list of allowed signers":      {"ci@a " + textOf(t, other+".pub"), both},
		"an empty KRL":                   {krl(own, ""), none},
		"another key":                    {krl(own, "key: "+textOf(t, other+".pub")), none},
		"the key":                        {krl(own, "key: "+public), both},
		"its SHA-1":                      {krl(own, "sha1: "+public), both},
		"its SHA-256":                    {krl(own, "sha256: "+public), both},
		"the authority":                  {krl(own, "sha256: "+textOf(t, own)), certified},
		"the certificate":                {krl(own, certificate), certified},
		"its id":                         {krl(own, "id: a\nid: build 7"), certified},
		"its id from any authority":      {krl("none", "id: build 7"), certified},
		"its id from another authority":  {krl(other+".pub", "id: build 7"), none},
		"other serials":                  {krl(own, "serial: 69\nserial: 9000"), none},
		"a range that ends with it":      {krl(own, "serial: 1-70"), certified},
		"a range that starts with it":    {krl(own, "serial: 70-9000"), certified},
		"a range after it":               {krl(own, "serial: 71-9000"), none},
		"a bitmap with it":               {krl(own, everyOther(60)), certified},
		"a bitmap around it":             {krl(own, everyOther(61)), none},
		"a bitmap before it":             {krl(own, everyOther(2)), none},
		"a bitmap after it":              {krl(own, everyOther(72)), none},
		"a KRL that is cut":              {krl(own, "id: another")[:60], both},
		"a KRL with a section of no use": {krl(own, "") + "\x09\x00\x00\x00\x00", both},
	} {
		file := saved(t, c.file)
		var theirs, ours []bool
		for _, signature := range signatures {
			theirs = append(theirs, !opensshAccepts("ci@a", signers, saved(t, string(signature)), "-r", file))
			allowed, err := signing.ReadAllowed(signers)
			require.NoError(t, err)
			if allowed.Revoked, err = signing.ReadRevoked(file); err == nil {
				_, err = allowed.Verify(message, signature, time.Now())
			}
			ours = append(ours, err != nil)
		}
		assert.Equal(t, c.refused, theirs, "OpenSSH: %s", name)
		assert.Equal(t, c.refused, ours, "decklog: %s", name)
	}
}
