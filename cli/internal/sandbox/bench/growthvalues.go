package main

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
)

// largeValues are the shapes of a values file of 1 MB.
var largeValues = []struct {
	name, head, entry string
	entries           int
}{
	{"flat keys", "", "setting%[1]d: %[2]s\n", 33_000},
	{"keys of secrets", "", "user%[1]dPassword: %[2]s\n", 28_000},
	{"a list", "hosts:\n", "- {name: host-%[1]d, alias: %[2]s}\n", 22_000},
	{"deep maps", "", "group%[1]d: " + strings.Repeat("{level: ", 10) + "%[2]s" + strings.Repeat("}", 10) + "\n", 8500},
	{"one text", "text: |\n", "  line %[1]d says \"%[2]s\"\n", 27_000},
}

// compareValues installs a chart with each of the large values files, beside Helm.
func (b *bench) compareValues(ctx context.Context) error {
	if b.peers == "" {
		return errors.New("-peers must name the folder that holds helm")
	}
	for _, shape := range largeValues {
		work := "install with 1 MB of values, " + shape.name
		progress(work)
		src := source{manifest: valuesDigest, values: shape.head + numbered(shape.entries, "", shape.entry)}
		var own, helm []usage
		for range b.runs {
			err := b.inWorkspace(ctx, 0, "ready", false, func(s *workspace) error {
				if err := src.write(s); err != nil {
					return err
				}
				install := []string{"install", benchPackage, "./chart", "-f", "values.yaml", "--create-namespace", "-n"}
				ownCost, ownErr := s.runAll(s.decklogCommand(append(install, s.ns)...))
				daemonErr := s.awaitDaemonExit()
				helmCost, helmErr := s.runAll(s.command(filepath.Join(s.peers, "helm"), append(install, s.ns+"-helm")...))
				own = append(own, ownCost)
				helm = append(helm, helmCost)
				return errors.Join(ownErr, daemonErr, helmErr)
			})
			if err != nil {
				return err
			}
		}
		b.table.add(row{work: work + ": Helm", median: medianUsage(helm)})
		b.table.add(faster(work+": decklog", medianUsage(own), medianUsage(helm).wall, 1))
	}
	return nil
}
