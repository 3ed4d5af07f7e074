package cli

import (
	"regexp"
	"strings"

	"github.com/spf13/pflag"
)

// alias returns a hidden flag that sets the same value as another.
func alias(flag *pflag.Flag, name string) *pflag.Flag {
	twin := *flag
	twin.Name, twin.Hidden = name, true
	return &twin
}

var nextAssignment = regexp.MustCompile(`,\w+=`)

// assignments reads NAME=value arguments. One may hold several, with commas
// between them; a comma that no name follows is part of a value. Errors do not
// repeat an argument, which may be a password.
func assignments(flag string, args []string) (map[string]string, error) {
	all := map[string]string{}
	for i, arg := range args {
		for more := true; more; {
			assignment := arg
			next := nextAssignment.FindStringIndex(arg)
			if more = next != nil; more {
				assignment, arg = arg[:next[0]], arg[next[0]+1:]
			}
			name, value, ok := strings.Cut(assignment, "=")
			if !ok || name == "" {
				return nil, usagef("%s number %d is not of the form NAME=value", flag, i+1)
			}
			all[strings.ToUpper(name)] = value
		}
	}
	return all, nil
}
