// Package view holds the commands' answers, and prints them as tables and text. The
// JSON of its types is a contract, which docs/reference/output.md describes.
package view

import (
	"encoding/json"
	"fmt"
	"io"
)

// JSON prints a value, indented.
func JSON[T any](w io.Writer, value T) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

func releaseName(namespace, name string) string {
	if name == "" {
		return ""
	}
	return namespace + "/" + name
}

func number(n int) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprint(n)
}
