package projector_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

func TestSummariesKeepUpWithoutThePackages(t *testing.T) {
	s, blog, unknown := newStore(t), shop, shop
	blog.Package, unknown.Package = "blog", "unknown"
	failed := events.StepFinished{StepRef: apply.StepRef, Outcome: events.Failed, Reason: events.ReasonChartFailed, Message: "no image"}
	s.append(shop, "op1", deploy(1)...)
	failing := s.append(shop, "op2", append(opening(2), failed)...)
	ready := s.append(blog, "op3", deploy(1)...)
	s.append(unknown, "", events.SecretProjected{})
	for key := range s.docs {
		if strings.HasPrefix(key, "package/") {
			s.docs[key] = []byte("unreadable")
		}
	}

	all, err := projector.Summaries(s, projector.Filter{})
	require.NoError(t, err)
	require.Equal(t, []*projector.Summary{ready.Summary(), failing.Summary()}, all)
	assert.Equal(t, []int{1, 1, 1, 0}, []int{all[0].Charts, all[0].Succeeded, all[1].Charts, all[1].Succeeded})
	assert.Equal(t, []bool{true, false, true, true}, []bool{all[0].Live, all[0].Unfinished, all[1].Unfinished, all[1].Open})
	assert.Equal(t, "no image", all[1].Failures[0].Message)

	some, err := projector.Summaries(s, projector.Filter{Package: "shop"})
	require.NoError(t, err)
	assert.Equal(t, all[1:], some)
}
