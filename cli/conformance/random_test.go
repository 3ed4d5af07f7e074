package conformance

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

const (
	// recordedSeeds is how many seeds, from 1 on, have a recording of Zarf.
	recordedSeeds  = 4
	sequenceLength = 8
)

var (
	firstSeed = flag.Uint64("seed", 1, "the seed of the first random sequence")
	seeds     = flag.Uint64("seeds", recordedSeeds, "how many random sequences to run")
)

func TestRandomSequences(t *testing.T) {
	t.Parallel()
	runScenarios(t, randomScenarios(*firstSeed, *seeds))
}

func TestRandomSequencesHaveEveryKindOfStep(t *testing.T) {
	var scripts strings.Builder
	for _, s := range randomScenarios(1, recordedSeeds) {
		scripts.WriteString(s.Script)
	}
	for _, step := range []string{
		"\ninstall", "\n! install", "\n!helm4 install", "--force-conflicts", "kubectl patch", "kubectl delete", "\nrollback", "\nuninstall",
		"\ndeploy", "\n! deploy", "\nremove",
	} {
		assert.Contains(t, scripts.String(), step)
	}
}

// randomScenarios returns for each seed a sequence for Helm and, if Zarf is there or was recorded, one for Zarf.
func randomScenarios(first, count uint64) []scenario {
	var scenarios []scenario
	for seed := first; seed < first+count; seed++ {
		scenarios = append(scenarios, randomScenario(seed, "install"))
		if s := randomScenario(seed, "deploy"); !s.unrecorded || *programs[zarf] != "" {
			scenarios = append(scenarios, s)
		}
	}
	return scenarios
}

func randomScenario(seed uint64, verb string) scenario {
	g := generator{random: rand.New(rand.NewPCG(seed, uint64(len(verb)))), verb: verb, files: files{}}
	for range sequenceLength {
		g.next()
	}
	g.apply()
	return scenario{
		Name: fmt.Sprintf("random-%s-%d", verb, seed), Script: g.script.String(), Files: g.files,
		unrecorded: seed < 1 || seed > recordedSeeds,
	}
}

// generator writes a script, and knows enough of the release to say which steps must fail. Each of its applies
// changes something, and none that fails adds an object, since other scenarios show what decklog does differently then.
type generator struct {
	random *rand.Rand
	// verb is install or deploy.
	verb   string
	script strings.Builder
	files  files

	revision int
	// good lists the revisions that succeeded under every tool, oldest first.
	good []goodRevision
	// edited says that somebody else manages the field "color".
	edited bool
}

type goodRevision struct {
	number int
	// values lacks the color, which is new each time.
	values string
}

func (g *generator) lastValues() string { return g.good[len(g.good)-1].values }

func (g *generator) next() {
	if g.revision == 0 {
		g.apply()
		return
	}
	switch choice := g.random.IntN(10); {
	case choice < 2:
		g.failedUpgrade()
	case choice < 5:
		g.editByHand()
	case choice < 7 && g.verb == "install" && len(g.good) > 1 && !g.edited:
		g.rollback()
	case choice == 7:
		g.uninstall()
	default:
		g.apply()
	}
}

func (g *generator) line(format string, args ...any) { fmt.Fprintf(&g.script, format+"\n", args...) }

// run adds an install or a deploy of new values.
func (g *generator) run(prefix, values string, flags ...string) {
	folder := fmt.Sprintf("v%d", len(g.files)+1)
	g.files[folder+"/values.yaml"] = fmt.Sprintf("color: %s\n%s", folder, values)
	if g.verb == "install" {
		flags = append(flags, "-f", "values.yaml")
	}
	g.line("use %s", folder)
	g.line("%s%s %s", prefix, g.verb, strings.Join(flags, " "))
	g.revision++
}

func (g *generator) apply() {
	var flags []string
	if g.edited {
		if g.random.IntN(2) == 0 {
			g.run(map[string]string{"install": "!helm4 ", "deploy": "! "}[g.verb], g.lastValues())
		}
		flags, g.edited = []string{"--force-conflicts"}, false
	}
	values := fmt.Sprintf("data: {%s}\nextra: {%s}\n", g.some("a: x", "b: x", "c: x"), g.some("first: x", "second: x", "kept: keep"))
	if g.random.IntN(2) == 0 {
		values += fmt.Sprintf("ports: [{name: web, port: %d}]\n", 80+g.random.IntN(2))
	}
	g.run("", values, flags...)
	g.good = append(g.good, goodRevision{g.revision, values})
}

func (g *generator) some(entries ...string) string {
	var chosen []string
	for _, entry := range entries {
		if g.random.IntN(2) == 0 {
			chosen = append(chosen, entry)
		}
	}
	return strings.Join(chosen, ", ")
}

// failedUpgrade fails before it changes an object, or after it has changed them all.
func (g *generator) failedUpgrade() {
	event := []string{"pre-upgrade", "post-upgrade"}[g.random.IntN(2)]
	if g.edited && g.verb == "install" {
		event = "post-upgrade" // conflict-with-hook shows what decklog does differently with a hook that comes first
	}
	g.run("! ", g.lastValues()+"failAt: "+event)
}

func (g *generator) editByHand() {
	switch g.random.IntN(3) {
	case 0:
		g.line(`kubectl patch configmap settings -p {"data":{"color":"edited"}}`)
		g.edited = true
	case 1:
		g.line(`kubectl patch configmap settings -p {"data":{"theirs":"%d"}}`, g.revision)
	default:
		g.line("kubectl delete configmap first second --ignore-not-found")
	}
}

func (g *generator) rollback() {
	target := g.good[g.random.IntN(len(g.good)-1)]
	g.line("rollback %d", target.number)
	g.revision++
	g.good = append(g.good, goodRevision{g.revision, target.values})
}

func (g *generator) uninstall() {
	g.line("%s", map[string]string{"install": "uninstall", "deploy": "remove"}[g.verb])
	g.revision, g.good, g.edited = 0, nil, false
}
