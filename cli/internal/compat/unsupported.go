package compat

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// UnsupportedFlags maps flags that another tool has and decklog lacks to advice on
// what to do instead. A key lists the flags that share the advice.
type UnsupportedFlags map[string]string

// HelmFlags are the flags of Helm's that install lacks.
var HelmFlags = UnsupportedFlags{
	"--generate-name -g --name-template": "name the release",
	"--replace":                          "leave it out, as the name of an uninstalled release is free",
	"--recreate-pods":                    "give the pod template an annotation that changes, or run kubectl rollout restart",
}

// Explain adds the advice to the error of an unknown flag.
func (f UnsupportedFlags) Explain(cmd *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	flag := "--" + unknown.GetSpecifiedName()
	if unknown.GetSpecifiedShortnames() != "" {
		flag = "-" + unknown.GetSpecifiedName()
	}
	for flags, advice := range f {
		if slices.Contains(strings.Fields(flags), flag) {
			return fmt.Errorf("%s has no %s: %s", cmd.Name(), flag, advice)
		}
	}
	return err
}
