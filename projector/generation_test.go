package projector_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

func numbersOf(p *projector.Package) (numbers []int) {
	for _, g := range p.Good {
		numbers = append(numbers, g.Number)
	}
	return numbers
}

func TestTheGenerationFromBeforeDecklogOutlastsTheOthers(t *testing.T) {
	s := newStore(t)
	found := events.Generation{By: events.ByHelm, Time: time.Unix(5, 0).UTC(), Components: []events.Component{{Name: "theirs"}}}
	s.append(shop, "", events.GenerationsAdopted{Generations: []events.Generation{found}})
	p := s.deployAll("a b c d e f g h i j k l")
	assert.Equal(t, []int{0, 4, 5, 6, 7, 8, 9, 10, 11, 12}, numbersOf(p))

	log := func(yield func(events.Event, error) bool) {
		for i := 0; i < len(s.log) && yield(s.log[i], nil); {
			i++
		}
	}
	content, err := projector.ReplayGenerations(log, shop, p.Ledger, p.Good[:2])
	require.NoError(t, err)
	assert.Equal(t, found, content[0])
	assert.Equal(t, 4, content[1].Components[0].Generation)
	assert.Empty(t, content[1].Components[0].Charts[0].Objects, "a rollback does not need them")
}

func TestGenerationsOfAnEarlierInstallationAreForgotten(t *testing.T) {
	s := newStore(t)
	p := s.append(shop, "op", deploy(1)...)
	adoption := events.RecordAdopted{Writer: "ledger other", FirstDeployed: p.FirstDeployed, Record: events.Record{Phase: events.PhaseFailed, Generation: 3}}
	adoption.FirstDeployed = adoption.FirstDeployed.Add(time.Hour)
	assert.Empty(t, s.append(shop, "", adoption).Good)
}

func TestARecordThatWasPrunedSinceIsNotTakenForItsGeneration(t *testing.T) {
	s := newStore(t)
	p := s.append(shop, "op", deploy(1)...)
	made := p.Good
	pruned := events.Record{Phase: events.PhaseReady, Generation: 1, LaterOperations: 1}
	assert.Equal(t, made, s.append(shop, "", events.RecordAdopted{Writer: "ledger other", FirstDeployed: p.FirstDeployed, Record: pruned}).Good)
}
