package cli

import (
	"maps"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/decklog/decklog/daemon/operation"
	values "github.com/decklog/decklog/daemon/scope"
)

// removalInputs holds the flags that give onRemove actions what the record lacks.
type removalInputs struct {
	variables, values []string
	asRecorded        bool
	// configured holds the values of a zarf-config, by their paths. The flags win over them.
	configured map[string]string
}

func (in *removalInputs) addFlags(flags *pflag.FlagSet) {
	flags.StringArrayVar(&in.variables, "set-variables", nil, "set variables for onRemove actions, as `NAME=value` (alias --set)")
	flags.AddFlag(alias(flags.Lookup("set-variables"), "set"))
	flags.StringArrayVar(&in.values, "set-values", nil, "set a package value for onRemove actions, as `key.path=text`")
	flags.BoolVar(&in.asRecorded, "as-recorded", false, "run onRemove actions with URLs from which an earlier decklog may have cut credentials")
}

func (in *removalInputs) addTo(req *operation.Request) (err error) {
	req.AsRecorded = in.asRecorded
	if req.Variables, err = assignments("--set-variables", in.variables); err != nil {
		return err
	}
	for _, path := range slices.Sorted(maps.Keys(in.configured)) {
		if req.Values, err = values.With(req.Values, path, in.configured[path]); err != nil {
			return usagef("package.remove.set_values: %w; write key.path", err)
		}
	}
	for i, argument := range in.values {
		path, text, found := strings.Cut(argument, "=")
		if req.Values, err = values.With(req.Values, path, text); err != nil || !found {
			return usagef("--set-values number %d is not of the form key.path=text", i+1)
		}
	}
	return nil
}
