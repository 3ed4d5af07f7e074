package object

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/decklog/decklog/events"
)

// MaxNamed is how many objects or errors a message names.
const MaxNamed = 10

// Enumerate names the first few objects, and counts the rest.
func Enumerate(objects []events.Object) string {
	var names []string
	for _, o := range objects[:min(len(objects), MaxNamed)] {
		names = append(names, o.String())
	}
	if len(objects) > MaxNamed {
		names = append(names, fmt.Sprintf("and %d more", len(objects)-MaxNamed))
	}
	return strings.Join(names, ", ")
}

// Explain names an object, with a reason in brackets.
func Explain(o events.Object, why string) string { return fmt.Sprintf("%s (%s)", o, why) }

// JoinErrors joins the first few errors that are not nil, and counts the rest.
func JoinErrors(errs []error) error {
	errs = slices.DeleteFunc(slices.Clone(errs), func(err error) bool { return err == nil })
	if more := len(errs) - MaxNamed; more > 0 {
		errs = append(errs[:MaxNamed], fmt.Errorf("and %d more", more))
	}
	return errors.Join(errs...)
}

// DeleteCommand spells the deletion of an object for a person.
func DeleteCommand(o events.Object) string { return "kubectl delete " + KubectlArguments(o) }

// KubectlArguments spells an object as kubectl takes it.
func KubectlArguments(o events.Object) string {
	if o.Namespace == "" {
		return o.Resource()
	}
	return o.Resource() + " -n " + o.Namespace
}
