package omitted

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/decklog/decklog/daemon/spec"
)

// CheckSecrets returns an error for each secret that earlier deploys were given, and that a deploy needs and is not given.
func CheckSecrets(earlier []string, now spec.Secrets) error {
	var errs []error
	for _, name := range earlier {
		isNeeded := slices.ContainsFunc(now.Needed, func(needed string) bool { return covers(needed, name) })
		if !isNeeded || slices.Contains(now.Given, name) || slices.Contains(now.Reset, name) {
			continue
		}
		what, flag := "variable "+name, "--set "+name
		if path, isValue := strings.CutPrefix(name, "."); isValue {
			what, flag = "the value "+path, "--set-values "+path
		}
		errs = append(errs, fmt.Errorf("%s is not given, and so the secret that an earlier deploy was given would be lost; give %s=VALUE, even if the new value is empty or the default", what, flag))
	}
	return errors.Join(errs...)
}

// covers reports whether a name is the needed one, or a path below that.
func covers(needed, name string) bool {
	return strings.HasPrefix(name+".", strings.TrimSuffix(needed, ".")+".")
}

// GivenAfter names the secrets that are the user's after a deploy.
func GivenAfter(earlier []string, now spec.Secrets) []string {
	names := slices.DeleteFunc(slices.Concat(earlier, now.Given), func(name string) bool { return slices.Contains(now.Reset, name) })
	slices.Sort(names)
	return slices.Compact(names)
}
