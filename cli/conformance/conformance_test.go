package conformance

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestScenarios(t *testing.T) {
	t.Parallel()
	runScenarios(t, loadScenarios(t))
}

func runScenarios(t *testing.T, scenarios []scenario) {
	differences := loadDifferences(t)
	for _, s := range scenarios {
		peers := s.peers()
		if testing.Short() {
			peers = s.Quick
		}
		for _, peer := range peers {
			t.Run(s.Name+"/"+string(peer), func(t *testing.T) {
				t.Parallel()
				c := comparison{t: t, scenario: s, peer: peer, differences: differences}
				if *programs[peer] == "" && peer == zarf {
					c.runBesideRecording()
				} else {
					c.runBesidePeer()
				}
			})
		}
	}
}

// comparison is a run of one scenario through decklog and one peer.
type comparison struct {
	t           *testing.T
	scenario    scenario
	peer        tool
	differences []difference
	// mismatches are those after the last step, with the side that the peer began on the left.
	mismatches []mismatch
}

func (c *comparison) runBesidePeer() {
	steps := c.scenario.steps(c.t, c.peer)
	left, right := c.newWorkspace(c.peer), c.newWorkspace(decklog)
	recorded := newRecording(c.t, steps)
	for _, s := range steps {
		switch {
		case s.Name == "":
			left.prepare(s)
			right.prepare(s)
		case s.Turn%2 == 1:
			c.check(s, left.run(decklog, s), right.run(c.peer, s))
		default:
			peerDid := left.run(c.peer, s)
			c.check(s, peerDid, right.run(decklog, s))
			if s.Turn == 0 {
				recorded.Steps[s.Name] = peerDid
			}
		}
	}
	if c.peer == zarf && !c.scenario.unrecorded {
		checkRecording(c.t, c.scenario.Name, steps, recorded)
	}
}

func (c *comparison) runBesideRecording() {
	steps := beforeSwap(c.scenario.steps(c.t, c.peer))
	recorded, right := loadRecording(c.t, c.scenario.Name, steps), c.newWorkspace(decklog)
	for _, s := range steps {
		if s.Name == "" {
			right.prepare(s)
		} else {
			c.check(s, recorded.Steps[s.Name], right.run(decklog, s))
		}
	}
}

func (c *comparison) newWorkspace(first tool) *workspace {
	w := newWorkspace(c.t)
	w.clientSide = c.peer == helm3 && !c.scenario.AsTyped
	w.ownFlags = c.scenario.OwnFlags
	c.t.Cleanup(func() {
		if c.t.Failed() {
			c.t.Logf("Where %s began:\n%s", first, &w.transcript)
		}
	})
	return w
}

// check judges what is new after a step. It is laid to the tool that ran the step, whichever began on that side.
func (c *comparison) check(s step, left, right facts) {
	all := compare("", left, right)
	mismatches := newSince(c.mismatches, all)
	c.mismatches = all
	peerDid := left
	if s.Turn%2 == 1 {
		peerDid = right
		for i, m := range mismatches {
			mismatches[i] = mismatch{m.fact, m.right, m.left}
		}
	}

	// Two tools that both stumble over a mistake in the scenario would agree.
	assert.Equal(c.t, s.Fails, show(peerDid, "exit") != "0", "whether %s fails step %s (%s)", c.peer, s.Name, s)
	if complaints := judge(c.differences, c.peer, c.scenario.Name+":"+s.Name, mismatches); len(complaints) > 0 {
		c.t.Errorf("step %s (%s), as peer | step | fact | the peer's | decklog's:\n%s", s.Name, s, strings.Join(complaints, "\n"))
	}
}
