package flagset

import (
	"maps"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/cli/internal/flagvalue"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/daemon/scope"
)

// RemovalInputs holds the flags that give onRemove actions what the record lacks.
type RemovalInputs struct {
	variables, values []string
	asRecorded        bool
	skipVersionCheck  bool
	// Configured holds the values of a zarf-config, by their paths. The flags win over them.
	Configured map[string]string
}

// AddFlags adds the flags.
func (in *RemovalInputs) AddFlags(flags *pflag.FlagSet) {
	flags.StringArrayVar(&in.variables, "set-variables", nil, "give onRemove actions a variable, as `NAME=value`, in place of the recorded one (repeatable; alias --set)")
	flags.AddFlag(flagvalue.Alias(flags.Lookup("set-variables"), "set"))
	flags.StringArrayVar(&in.values, "set-values", nil, "give onRemove actions a package value, as `key.path=text`, in place of the recorded one (repeatable)")
	flags.BoolVar(&in.asRecorded, "as-recorded", false, "run onRemove actions as they were recorded, even if an older decklog may have cut the credentials from their URLs")
	flags.BoolVar(&in.skipVersionCheck, "skip-version-check", false, "run the onRemove actions even if the package needs a newer Zarf than decklog follows")
}

func (in *RemovalInputs) addTo(req *operation.Request) (err error) {
	req.AsRecorded = in.asRecorded
	req.SkipVersionCheck = in.skipVersionCheck
	if req.Variables, err = assignments("--set-variables", in.variables); err != nil {
		return err
	}
	for _, path := range slices.Sorted(maps.Keys(in.Configured)) {
		if req.Values, err = scope.With(req.Values, path, in.Configured[path]); err != nil {
			return app.Usagef("package.remove.set_values: %w; write key.path", err)
		}
	}
	for i, argument := range in.values {
		path, text, found := strings.Cut(argument, "=")
		if req.Values, err = scope.With(req.Values, path, text); err != nil || !found {
			return app.Usagef("--set-values number %d is not of the form key.path=text", i+1)
		}
	}
	return nil
}
