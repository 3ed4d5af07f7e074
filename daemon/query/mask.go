package query

import (
	"github.com/decklog/decklog/daemon/internal/redact"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// byForm masks what an earlier version recorded whole, such as a failed command in its failure's message.
// It is told no secret, and so masks only those that show by their form.
var byForm redact.Redactor

func maskPackage(p *projector.Package) {
	p.Message, p.Manual = byForm.Text(p.Message), maskEach(p.Manual)
	for i := range p.Good {
		p.Good[i].Message = byForm.Text(p.Good[i].Message)
	}
	for _, c := range p.Components {
		maskFailure(c.Failure)
		for _, chart := range c.Charts {
			maskFailure(chart.Failure)
		}
	}
}

func maskSummary(s *projector.Summary) {
	s.Message = byForm.Text(s.Message)
	for i := range s.Failures {
		maskFailure(&s.Failures[i].Failure)
	}
}

// maskFailure masks a failure, if there is one.
func maskFailure(f *events.Failure) {
	if f != nil {
		f.Message, f.Manual = byForm.Text(f.Message), maskEach(f.Manual)
	}
}

func maskEach(texts []string) (masked []string) {
	for _, text := range texts {
		masked = append(masked, byForm.Text(text))
	}
	return masked
}
