package compare

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/decklog/decklog/daemon/internal/redact"
)

func TestOnlyWhatVariesIsUnknown(t *testing.T) {
	m := Masker{Redactor: &redact.Redactor{}}
	m.Redactor.AddSecrets("open sesame first", "open sesame other")
	with := func(value any) *unstructured.Unstructured {
		return &unstructured.Unstructured{Object: Fields{"field": value}}
	}
	for name, c := range map[string]struct{ first, second, want any }{
		"a word":                    {"1700000001", "1700090001", "(unknown)"},
		"the end of a command":      {"migrate --id 1701", "migrate --id 1791", "migrate --id (unknown)"},
		"a line":                    {"# at 17\ndb=x\n", "# at 189\ndb=x\n", "# at (unknown)\ndb=x\n"},
		"all between two words":     {"a 1 b 1 c", "a 2 b 2 c", "a (unknown) c"},
		"a word that only one has":  {"a b", "a x b", "a (unknown)"},
		"an item":                   {[]any{"sh", "run 1"}, []any{"sh", "run 2"}, []any{"sh", "run (unknown)"}},
		"a list of any length":      {[]any{"a"}, []any{"a", "b"}, "(unknown)"},
		"a number":                  {int64(1), int64(2), "(unknown)"},
		"a field that only one has": {"a b", nil, "(unknown)"},
		"a secret of many words":    {"say open sesame first", "say open sesame other", "say [redacted]"},
		"a secret alone":            {"open sesame first", "open sesame other", "(unknown)"},
	} {
		t.Run(name, func(t *testing.T) {
			first := with(c.first)
			assert.Equal(t, c.want, WithUnknowns(first, m.Unknowns(first, with(c.second))).Object["field"])
		})
	}
}
