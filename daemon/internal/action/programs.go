package action

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// plainPrograms are known to look for no variable of a package in their environment.
	plainPrograms = strings.Fields(`: [ [[ base64 cat cd chmod cp curl cut date echo exit export false for grep head helm kubectl
		ln ls mkdir mv printf pwd rm rmdir set sleep sort tail tee test touch tr true wc`)
	// keywords may stand before a program's name, or alone.
	keywords = strings.Fields("! { } do done elif else fi if then until while")

	// literal matches an escaped character, a quoted text or a comment. None starts a program, unless there is a substitution in it.
	literal = regexp.MustCompile(`(?s)\\.|'[^']*'|"(?:[^"\\]|\\.)*"|(?:^|\s)#[^\n]*`)
	// nested matches the start of a substitution or a here-document, within which quotes have other rules.
	nested      = regexp.MustCompile("\\$\\(|`|<<")
	commentLine = regexp.MustCompile(`(?m)^[ \t]*#.*`)
	// assignment matches a word that sets a variable and is sure to end there.
	assignment = regexp.MustCompile(`^\w+=[^"'\\]*[^"'\\$=]$`)
)

// RunsOtherPrograms reports whether a command may start a program or a script that reads variables
// which the command never names, as Terraform does. In doubt, it says yes.
func RunsOtherPrograms(cmd string) bool {
	if nested.MatchString(cmd) {
		cmd = commentLine.ReplaceAllString(cmd, "")
	} else {
		cmd = literal.ReplaceAllStringFunc(cmd, func(text string) string {
			if text == "\\\n" || strings.HasPrefix(strings.TrimSpace(text), "#") {
				return " "
			}
			return "_"
		})
	}
	cmd = kubectlCall.ReplaceAllString(cmd, "${1}kubectl${2}")
	cmd = strings.ReplaceAll(cmd, ">&", ">")
	for command := range strings.FieldsFuncSeq(cmd, func(r rune) bool { return strings.ContainsRune("\n;&|(`", r) }) {
		if name := programOf(command); name != "" && !slices.Contains(plainPrograms, name) {
			return true
		}
	}
	return false
}

// programOf returns the program that one simple command starts, or "".
func programOf(command string) string {
	for word := range strings.FieldsSeq(command) {
		if word = strings.TrimRight(word, ")"); word != "" && !slices.Contains(keywords, word) && !assignment.MatchString(word) {
			return word
		}
	}
	return ""
}
