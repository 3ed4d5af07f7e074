package cmd

import (
	"slices"

	"github.com/decklog/decklog/cli/internal/choose"
	"github.com/decklog/decklog/cli/internal/perform"
	"github.com/decklog/decklog/daemon/diff"
	"github.com/decklog/decklog/daemon/query"
	"github.com/decklog/decklog/events"
)

// compareGenerations runs `decklog diff PACKAGE --from N --to M`.
func (c *diffCommand) compareGenerations(args []string) error {
	var which query.Generations
	if c.app.Flags.Changed("from") {
		which.From = &c.from
	}
	if c.app.Flags.Changed("to") {
		which.To = &c.to
	}
	r, err := c.scope.Reader(args)
	if err != nil {
		return err
	}
	packages, err := c.scope.PackagesOf(r)
	if err != nil {
		return err
	}
	p, err := c.scope.Package(args[0], packages)
	if err != nil {
		return err
	}
	found, err := r.CompareGenerations(c.app.Context(), p.Key, which)
	if err != nil {
		return err
	}
	switch {
	case p.Key.Local():
	case c.full:
		if err := c.readRevisions(p.Key, &found); err != nil {
			return err
		}
	case c.scope.Team() && !c.scope.AllClusters:
		c.decideFromHelm(p.Key, &found)
	}
	return perform.ShowDiff(c.app, c.deploy.Apply.Diff, found)
}

// readRevisions compares the releases' revisions as Helm's records have them.
func (c *diffCommand) readRevisions(key events.Key, found *diff.Package) error {
	runner, err := c.app.Reader()
	if err != nil {
		return err
	}
	ctx := c.app.Context()
	site, err := runner.Reach(ctx, c.app.Access)
	if err != nil {
		return err
	}
	if err := runner.DiffRevisions(ctx, site, choose.InHome(key, site), found); err != nil {
		return err
	}
	for i := range found.Releases {
		query.Decide(&found.Releases[i], c.full)
	}
	return nil
}

// decideFromHelm has Helm's records answer for the releases of which the recorded digests cannot tell. Without them, those stay unknown.
func (c *diffCommand) decideFromHelm(key events.Key, found *diff.Package) {
	open := *found
	open.Releases = slices.Clone(found.Releases)
	var undecided []int
	for i, r := range open.Releases {
		if r.Undecided {
			undecided = append(undecided, i)
		} else {
			open.Releases[i].Action = diff.Leave // it is not compared, but the others may repeat its secrets
		}
	}
	if len(undecided) == 0 {
		return
	}
	if err := c.readRevisions(key, &open); err != nil {
		c.app.Warn("Helm's records would tell what the recorded changes cannot, but: " + err.Error())
		return
	}
	for _, i := range undecided {
		found.Releases[i] = open.Releases[i]
	}
}
