package projector_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// deployAll makes a generation and a revision of each word, which names their content. After the
// name, "?" means that it was not waited for, and "+" that it was not but the next deploy found it ready.
func (s *store) deployAll(words string) (p *projector.Package) {
	var found events.Found
	first := map[string]string{}
	for i, word := range strings.Fields(words) {
		step, content := apply, strings.TrimRight(word, "?+")
		step.NoWait = content != word
		revision := events.Revision{Number: i + 1, UID: fmt.Sprint("uid", i+1)}
		p = s.append(shop, "op",
			events.OperationStarted{Kind: events.Deploy, Generation: i + 1, Steps: []events.Step{step}, Deploys: []string{"front"}},
			events.StepStarted{Step: step, Try: 1, Found: found},
			events.ObjectsAnnounced{StepRef: step.StepRef, Objects: []events.Object{pod}},
			events.ReleaseStatusChanged{StepRef: step.StepRef, Revision: revision, Status: "deployed", Repeats: first[content]},
			applied, succeeded)
		if first[content] == "" {
			first[content] = revision.UID
		}
		found = events.Found{Latest: revision, Deployed: revision, Healthy: !strings.HasSuffix(word, "?")}
	}
	return p
}

func TestWhichGenerationsAndRevisionsAreKept(t *testing.T) {
	for name, tt := range map[string]struct {
		deploys     string
		generations []int
		revisions   []int
	}{
		"repeats stay while there is room": {"good bad bad", []int{1, 2, 3}, []int{3, 1}},
		"the oldest goes":                  {"a b c d e f g h i j k", []int{2, 3, 4, 5, 6, 7, 8, 9, 10, 11}, []int{11, 10}},
		"a repeat evicts nothing":          {"a b c d e f g h i j j j", []int{1, 2, 3, 4, 5, 6, 7, 8, 9, 10}, []int{10, 9}},
		"repeats go first":                 {"good" + strings.Repeat(" bad", 12), []int{1, 2, 6, 7, 8, 9, 10, 11, 12, 13}, []int{13, 1}},
		"the last healthy one outlasts those that nobody saw healthy": {
			"good a? b? c? d? e? f? g? h? i? j? k?", []int{1, 4, 5, 6, 7, 8, 9, 10, 11, 12}, []int{1},
		},
		"so does one that the next deploy found ready": {
			"old? good+ a? b? c? d? e? f? g? h? i? j?", []int{2, 4, 5, 6, 7, 8, 9, 10, 11, 12}, []int{2},
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := newStore(t).deployAll(tt.deploys)
			_, chart := p.Chart(web)
			assert.Equal(t, tt.generations, numbersOf(p))
			assert.Equal(t, tt.revisions, p.RevisionsNeeded(web, chart.Content()))
		})
	}
}

func TestWhatWasSeenHealthyIsForgottenWithItsGeneration(t *testing.T) {
	var words []string
	for i := range 30 {
		words = append(words, fmt.Sprint(i, "+"))
	}
	healthy := newStore(t).deployAll(strings.Join(words, " ")).SeenHealthy(web)
	assert.Len(t, healthy, 10)
	assert.True(t, slices.Contains(healthy, "uid29"))
}
