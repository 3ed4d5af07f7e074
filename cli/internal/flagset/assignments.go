package flagset

import (
	"encoding/csv"
	"regexp"
	"strings"

	"github.com/decklog/decklog/cli/internal/app"
)

var (
	nextAssignment   = regexp.MustCompile(`[^\\](,)\w+=`)
	escapedComma     = regexp.MustCompile(`\\(,\w+=)`)
	quotedAssignment = regexp.MustCompile(`,"\w+=`)
	// nextQualified starts an assignment to one package of a bundle.
	nextQualified = regexp.MustCompile(`[^\\](,)[\w-]+\.\w+=`)
)

// bundleAssignments is like [assignments], where a name may be PACKAGE.NAME.
func bundleAssignments(flag string, args []string) (map[string]string, error) {
	var split []string
	for _, arg := range args {
		for match := nextQualified.FindStringSubmatchIndex(arg); match != nil && !strings.HasPrefix(arg, `"`); match = nextQualified.FindStringSubmatchIndex(arg) {
			split, arg = append(split, arg[:match[2]]), arg[match[3]:]
		}
		split = append(split, arg)
	}
	return assignments(flag, split)
}

// assignments reads NAME=value arguments. One may hold several, with commas
// between them; a comma is part of a value if no name follows it, or a backslash
// precedes it. An argument that starts with a double quote is a line of CSV, as
// in Zarf. Messages do not repeat an argument, which may be a password.
func assignments(flag string, args []string) (map[string]string, error) {
	all := map[string]string{}
	for i, arg := range args {
		parts, isCSV := splitCSV(arg)
		if !isCSV || !strings.HasPrefix(arg, `"`) {
			parts = splitAssignments(arg)
			if isCSV && quotedAssignment.MatchString(arg) {
				return nil, app.Usagef("%s number %d has a pair in double quotes after one without; give that pair a %[1]s of its own", flag, i+1)
			}
		}
		for _, assignment := range parts {
			name, value, ok := strings.Cut(assignment, "=")
			if !ok || name == "" || strings.HasPrefix(name, `"`) {
				return nil, app.Usagef("%s number %d is not of the form NAME=value", flag, i+1)
			}
			all[strings.ToUpper(name)] = value
		}
	}
	return all, nil
}

// splitAssignments splits an argument at each unescaped comma that NAME= follows.
func splitAssignments(arg string) []string {
	var parts []string
	for {
		match := nextAssignment.FindStringSubmatchIndex(arg)
		if match == nil {
			return append(parts, escapedComma.ReplaceAllString(arg, "$1"))
		}
		comma := match[2]
		parts, arg = append(parts, escapedComma.ReplaceAllString(arg[:comma], "$1")), arg[comma+1:]
	}
}

// splitCSV returns the fields of an argument, if it is one line of CSV.
func splitCSV(arg string) (fields []string, ok bool) {
	lines, err := csv.NewReader(strings.NewReader(arg)).ReadAll()
	if err != nil || len(lines) != 1 {
		return nil, false
	}
	return lines[0], true
}
