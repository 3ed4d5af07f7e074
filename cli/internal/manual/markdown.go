package main

import (
	"regexp"
	"strings"
)

// code matches what the help has as plain text and Markdown sets as code: a quoted command or setting, a flag, a variable,
// an assignment, a URL's scheme or a path. The first group is the space or parenthesis before it.
var code = regexp.MustCompile(`(^|[ (])(` + strings.Join([]string{
	`"[^"]+"`,
	`'[^' ]+'`,
	`-n ""`,
	`-o (?:jsonl?|csv|html)\b`,
	`--?[a-zA-Z][\w*=-]*`,
	`(?:\$|~/)[\w/.]*\w`,
	`[A-Z]+_[A-Z_]+\*?`,
	`[\w.]*=(?:[\w\\,=]*\w)`,
	`[a-z]+://\w*`,
}, "|") + `)`)

// markdown turns a sentence of the help into Markdown.
func markdown(text string) string {
	return code.ReplaceAllStringFunc(text, func(match string) string {
		parts := code.FindStringSubmatch(match)
		before, word := parts[1], parts[2]
		if strings.HasPrefix(word, `"`) {
			word = strings.Trim(word, `"`)
		}
		return before + "`" + word + "`"
	})
}
