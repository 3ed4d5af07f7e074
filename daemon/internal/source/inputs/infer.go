package inputs

import (
	"strconv"
	"strings"
)

// Infer returns the value that a setting's text stands for: a boolean for true or false,
// an integer if that would be printed as the same text, and otherwise the text itself.
func Infer(text string) any {
	if strings.EqualFold(text, "true") || strings.EqualFold(text, "false") {
		return strings.EqualFold(text, "true")
	}
	if number, err := strconv.ParseInt(text, 10, 64); err == nil && strconv.FormatInt(number, 10) == text {
		return number
	}
	return text
}
