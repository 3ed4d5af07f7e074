package omitted

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/decklog/decklog/daemon/scope"
	"github.com/decklog/decklog/daemon/spec"
)

// CheckSecrets returns an error for each secret that earlier deploys were given, and that a deploy needs and is not given.
func CheckSecrets(earlier []string, now spec.Secrets) error {
	var errs []error
	needed, given := scope.PathsOf(now.Needed), sets.New(now.Given...).Insert(now.Reset...)
	for _, name := range earlier {
		if !needed.Covers(name) || given.Has(name) {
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

// GivenAfter names the secrets that are the user's after a deploy.
func GivenAfter(earlier []string, now spec.Secrets) []string {
	names := slices.DeleteFunc(slices.Concat(earlier, now.Given), sets.New(now.Reset...).Has)
	slices.Sort(names)
	return slices.Compact(names)
}
