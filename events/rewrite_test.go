package events_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/events"
)

func TestRewriteChangesStringValuesAndNothingElse(t *testing.T) {
	toPath := func(path []string, text string) string {
		if text == "same" {
			return text
		}
		return strings.Join(path, ".") + "=" + text
	}
	for document, want := range map[string]string{
		``:                                      ``,
		`{"a":"x","a":"y"}`:                     `{"a":"a=x","a":"a=y"}`,
		`"top"`:                                 `"=top"`,
		`{"z": 1.10, "a" : "x"}`:                `{"z": 1.10, "a" : "a=x"}`,
		`{"a":[{"b":"x"},"y"],"c":"z"}`:         `{"a":[{"b":"a.b=x"},"a=y"],"c":"c=z"}`,
		`{"a":"\"}:\\","b":{},"c":"s\u0061me"}`: `{"a":"a=\"}:\\","b":{},"c":"s\u0061me"}`,
	} {
		given := []byte(document)
		assert.Equal(t, want, string(events.Rewrite(given, toPath)))
		assert.Equal(t, document, string(given), "it may be a stored event's bytes")
	}
}
