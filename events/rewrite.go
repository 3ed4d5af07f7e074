package events

import (
	"bytes"
	"encoding/json"

	"github.com/go-json-experiment/json/jsontext"
)

// Rewrite returns a valid JSON text with each string value replaced by what change makes of it,
// and every other byte as it was. The path lists the keys that lead to the value. Arrays add
// nothing to it, and it is only good until change returns.
func Rewrite(document []byte, change func(path []string, text string) string) []byte {
	var (
		rewritten []byte
		path      []string
		copied    int
	)
	decoder := jsontext.NewDecoder(bytes.NewBuffer(document), lenient)
	for {
		previous := int(decoder.InputOffset())
		token, err := decoder.ReadToken()
		if err != nil {
			break // the end, since the text is valid
		}
		within, count := decoder.StackIndex(decoder.StackDepth())
		switch kind := token.Kind(); {
		case kind == '{':
			path = append(path, "")
		case kind == '}':
			path = path[:len(path)-1]
		case kind == '"' && within == '{' && count%2 == 1:
			path[len(path)-1] = token.String()
		case kind == '"':
			text := token.String()
			if changed := change(path, text); changed != text {
				start := previous + bytes.IndexByte(document[previous:], '"')
				quoted, _ := json.Marshal(changed) // a string always encodes
				rewritten = append(append(rewritten, document[copied:start]...), quoted...)
				copied = int(decoder.InputOffset())
			}
		}
	}
	if rewritten == nil {
		return document
	}
	return append(rewritten, document[copied:]...)
}
