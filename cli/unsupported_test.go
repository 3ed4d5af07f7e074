package cli

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/cli/internal/compat"
	"github.com/decklog/decklog/cli/internal/tree"
)

// recordedFlags returns the spellings of each flag of another tool, the long one first.
func recordedFlags(t *testing.T, file string) (flags [][]string) {
	text, err := os.ReadFile(filepath.Join("testdata", "flags", file))
	require.NoError(t, err)
	for line := range strings.Lines(string(text)) {
		if strings.HasPrefix(line, "--") && !strings.HasPrefix(line, "--help") {
			flags = append(flags, strings.Fields(line))
		}
	}
	return flags
}

// commandNamed returns a command with its inherited flags among its own.
func commandNamed(t *testing.T, name string) *cobra.Command {
	cmd, _, err := tree.New(app.New("", io.Discard, io.Discard)).Find([]string{name})
	require.NoError(t, err)
	require.NoError(t, cmd.ParseFlags(nil))
	return cmd
}

func TestFlagsOfHelmAndZarfAreOfferedOrExplained(t *testing.T) {
	for file, name := range map[string]string{"helm3.txt": "install", "helm4.txt": "install", "zarf.txt": "deploy"} {
		t.Run(file, func(t *testing.T) {
			cmd := commandNamed(t, name)
			var offered, lacking []string
			for _, spellings := range recordedFlags(t, file) {
				long := spellings[0]
				if flag := cmd.Flags().Lookup(long[2:]); flag != nil {
					offered = append(offered, long)
					for _, short := range spellings[1:] {
						byShort := cmd.Flags().ShorthandLookup(short[1:])
						assert.True(t, byShort != nil && byShort.Value == flag.Value, "%s must mean %s", short, long)
					}
					continue
				}
				lacking = append(lacking, long)
				for _, spelling := range spellings {
					err := cmd.ParseFlags([]string{spelling})
					require.Error(t, err, "%s means something else than %s", spelling, long)
					assert.ErrorContains(t, cmd.FlagErrorFunc()(cmd, err), name+" has no "+spelling+": ")
				}
			}
			t.Logf("%d of %d offered; lacking %v", len(offered), len(offered)+len(lacking), lacking)
			assert.GreaterOrEqual(t, 10*len(offered), 9*(len(offered)+len(lacking)), "fewer than 90%% are offered; lacking %v", lacking)
		})
	}
}

func TestAdviceIsOnlyForFlagsThatAreLacking(t *testing.T) {
	cmd := commandNamed(t, "install")
	for flags := range compat.HelmFlags {
		for _, flag := range strings.Fields(flags) {
			assert.ErrorAs(t, cmd.ParseFlags([]string{flag}), new(*pflag.NotExistError), "install has %s", flag)
		}
	}
}
