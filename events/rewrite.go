package events

import (
	"bytes"
	"encoding/json"
	"strings"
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
	for at := 0; at < len(document); at++ {
		switch document[at] {
		case '{':
			path = append(path, "")
		case '}':
			path = path[:len(path)-1]
		case '"':
			text, end := stringAt(document, at)
			if isKey := bytes.HasPrefix(bytes.TrimLeft(document[end:], " \t\r\n"), []byte(":")); isKey {
				path[len(path)-1] = text
			} else if changed := change(path, text); changed != text {
				quoted, _ := json.Marshal(changed) // a string always encodes
				rewritten = append(append(rewritten, document[copied:at]...), quoted...)
				copied = end
			}
			at = end - 1
		}
	}
	if rewritten == nil {
		return document
	}
	return append(rewritten, document[copied:]...)
}

// stringAt decodes the JSON string that opens at an index, and returns the index after it.
func stringAt(document []byte, start int) (text string, end int) {
	for end = start + 1; document[end] != '"'; end++ {
		if document[end] == '\\' {
			end++
		}
	}
	text = string(document[start+1 : end])
	if strings.Contains(text, `\`) {
		_ = json.Unmarshal(document[start:end+1], &text) // the document is valid
	}
	return text, end + 1
}
