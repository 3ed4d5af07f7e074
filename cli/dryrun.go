package cli

import (
	"errors"
	"strconv"

	"github.com/spf13/pflag"

	"github.com/decklog/decklog/daemon/spec"
)

// dryRun is the value of --dry-run, which is a boolean or one of Helm's words.
type dryRun struct {
	spec.DryRun
	on bool
	// worded is set if it was given one of Helm's words, and so prints what Helm would.
	worded bool
	// hideSecret is --hide-secret. It is on by default, and giving it asks for the manifests.
	hideSecret *pflag.Flag
}

func (d *dryRun) addFlags(flags *pflag.FlagSet) {
	flags.VarPF(d, "dry-run", "", "say what would happen, and change nothing; =server also prints the manifests, and =client does so without lookups").NoOptDefVal = "true"
	flags.BoolVar(&d.HideSecrets, "hide-secret", true, "leave secrets out of the manifests that --dry-run prints; =false shows them")
	d.hideSecret = flags.Lookup("hide-secret")
}

func (d *dryRun) printsManifests() bool {
	return d.worded || d.hideSecret != nil && d.hideSecret.Changed
}

func (d *dryRun) Set(text string) error {
	on, err := strconv.ParseBool(text)
	d.Client, d.worded = text == "client", text == "client" || text == "server"
	if err != nil && !d.worded && text != "none" {
		return errors.New("use client, server or none")
	}
	d.on = on || d.worded
	return nil
}

func (d *dryRun) String() string { return strconv.FormatBool(d.on) }

// Type has the help show it as a switch.
func (*dryRun) Type() string { return "bool" }
