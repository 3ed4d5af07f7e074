package help

import (
	"testing"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
)

func TestDescribe(t *testing.T) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.Bool("wait", false, "wait")
	flags.Bool("hide", true, "hide")
	flags.StringSliceP("values", "f", nil, "values `files`")
	flags.StringArray("set", nil, "as `key=value`")
	flags.Duration("timeout", 10*time.Minute, "the limit")
	flags.Duration("delay", 90*time.Second, "the pause")
	flags.String("verify", "", "`when` to verify")
	flags.Lookup("verify").NoOptDefVal = "always"
	for _, want := range []Flag{
		{"wait", "--wait", "wait"},
		{"hide", "--hide", "hide (default true)"},
		{"values", "-f, --values FILES", "values files"},
		{"set", "--set key=value", "as key=value"},
		{"timeout", "--timeout DURATION", "the limit (default 10m)"},
		{"delay", "--delay DURATION", "the pause (default 1m30s)"},
		{"verify", "--verify[=WHEN]", "when to verify"},
	} {
		assert.Equal(t, want, describe(*flags.Lookup(want.Name)))
	}
}

func TestArrange(t *testing.T) {
	type groups = []Group[string]
	for name, test := range map[string]struct{ declared, want groups }{
		"without groups": {
			want: groups{{"Flags", []string{"a", "b", "c"}}},
		},
		"in the declared order, and the rest last": {
			declared: groups{{"One", []string{"c", "a"}}},
			want:     groups{{"One", []string{"c", "a"}}, {"Other flags", []string{"b"}}},
		},
		"in the first group that names it": {
			declared: groups{{"One", []string{"a"}}, {"Empty", []string{"a"}}, {"Two", []string{"a", "b", "c"}}},
			want:     groups{{"One", []string{"a"}}, {"Two", []string{"b", "c"}}},
		},
	} {
		got := arrange(test.declared, []string{"a", "b", "c"}, func(s string) string { return s }, "Flags")
		assert.Equal(t, test.want, got, name)
	}
}

func TestTextWrapsAtWords(t *testing.T) {
	root := &cobra.Command{Use: "tool"}
	root.PersistentFlags().StringP("zone", "z", "", "a `zone` in general")
	root.PersistentFlags().Bool("loud", false, "not listed here")
	cmd := &cobra.Command{
		Use:     "ship BOX",
		Long:    "Ship a box\nto the place where it belongs, however far away that is.\n\nIt may take a while.",
		Example: "# An example stays on its line, however long that line may be\ntool ship books",
	}
	cmd.Flags().Bool("fast", false, "go by air, which costs a good deal more than going by sea")
	cmd.Flags().Bool("insure-against-everything", false, "insure the box")
	root.AddCommand(cmd)
	ExplainGlobalFlag(cmd, "zone", "the box's `zone`")
	GroupFlags(cmd, "Common flags", "zone", "fast")

	const want = `Ship a box to the place where it belongs, however
far away that is.

Usage:
  tool ship BOX [flags]

Examples:
  # An example stays on its line, however long that line may be
  tool ship books

Common flags:
  -z, --zone ZONE  the box's zone
      --fast       go by air, which costs a good
                   deal more than going by sea

Other flags:
      --insure-against-everything
                   insure the box

Details:
  It may take a while.

Global flags:
`
	assert.Equal(t, want, Text(cmd, 50)[:len(want)])
}
