package flagset

import (
	"errors"
	"strconv"

	"github.com/spf13/pflag"

	"github.com/decklog/decklog/daemon/spec"
)

// DryRun is the value of --dry-run, which is a boolean or one of Helm's words.
type DryRun struct {
	options spec.DryRun
	// On is set if nothing is to be changed.
	On bool
	// worded is set if it was given one of Helm's words, and so prints what Helm would.
	worded bool
	// hideSecret is --hide-secret. It is on by default, and giving it asks for the manifests.
	hideSecret *pflag.Flag
}

func (d *DryRun) addFlags(flags *pflag.FlagSet) {
	flags.VarPF(d, "dry-run", "", "list what would change, and change nothing; the `mode` server also prints the manifests, and client prints them without lookups").NoOptDefVal = "true"
	flags.BoolVar(&d.options.HideSecrets, "hide-secret", true, "with --dry-run, print the manifests without their secrets; =false shows the charts' secrets too")
	d.hideSecret = flags.Lookup("hide-secret")
}

// PrintsManifests reports whether the dry run is to show what the charts render.
func (d *DryRun) PrintsManifests() bool {
	return d.worded || d.hideSecret != nil && d.hideSecret.Changed
}

// Set takes a boolean, or client, server or none.
func (d *DryRun) Set(text string) error {
	on, err := strconv.ParseBool(text)
	d.options.Client = text == "client"
	d.worded = text == "client" || text == "server"
	if err != nil && !d.worded && text != "none" {
		return errors.New("use client, server or none")
	}
	d.On = on || d.worded
	return nil
}

// String says whether it is on.
func (d *DryRun) String() string { return strconv.FormatBool(d.On) }

// Type says that it needs no value.
func (*DryRun) Type() string { return "bool" }
