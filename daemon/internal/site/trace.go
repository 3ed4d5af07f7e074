package site

import (
	"cmp"
	"context"
	"sync"

	"github.com/decklog/decklog/daemon/internal/redact"
)

// tracer passes on the lines of [cluster.Access.Trace], less the secrets that the
// sessions of a site know: a request's path may hold a sensitive variable.
type tracer struct {
	// out is nil if nobody asked for a trace.
	out       func(line string)
	redactors sync.Map
}

func (t *tracer) trace(line string) {
	if t.out == nil {
		return
	}
	for redactor := range t.redactors.Range {
		line = redactor.(*redact.Redactor).Secrets(line)
	}
	t.out(line)
}

// MaskTrace has a redactor mask the trace of a site's requests until ctx ends. It returns the
// function that adds a line to that trace.
func MaskTrace(ctx context.Context, s *Site, redactor *redact.Redactor) (trace func(line string)) {
	t := cmp.Or(s.tracer, &tracer{}) // a site that was written as a literal has none
	t.redactors.Store(redactor, nil)
	context.AfterFunc(ctx, func() { t.redactors.Delete(redactor) })
	return t.trace
}
