package main

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/decklog/decklog/cli/internal/sandbox/zarfpkg"
)

// lifecycleOf returns a run of each command that takes a package, from its first deploy to its removal.
func lifecycleOf(edition generate) func(*growthRun) error {
	return func(g *growthRun) error {
		first, second, edited := edition(g.size, "first"), edition(g.size, "second"), edition(g.size, "edited")
		trials := []trial{
			{work: "deploy", line: "deploy .", wantOutput: "generation 1", before: func() error { return first.write(g.workspace) }},
			{work: "deploy, unchanged", line: "deploy .", wantOutput: "Ready"},
			{work: "deploy --dry-run, all changed", line: "deploy . --dry-run=server", wantOutput: "MANIFEST", before: func() error { return second.write(g.workspace) }},
			{work: "diff --save", line: "diff . --save plan", wantOutput: "upgrade"},
			{work: "deploy --plan", line: "deploy . --plan plan", wantOutput: "Ready"},
			{work: "diff of generations", line: "diff " + benchPackage + " --from 1 --full", wantOutput: "upgrade"},
		}
		if edited.resource == "" {
			trials = append(trials, trial{work: "drift", line: "drift --exit-code"})
		} else {
			trials = append(trials,
				trial{work: "drift, all edited", line: "drift", wantOutput: editor, before: func() error { return g.edit(edited) }},
				trial{work: "drift --repair", line: "drift " + benchPackage + " --repair --yes"})
		}
		return g.timeEach(g.alone, slices.Concat(trials, closingTrials)...)
	}
}

// closingTrials are for a package that has been upgraded.
var closingTrials = []trial{
	{work: "rollback", line: "rollback --yes " + benchPackage, wantOutput: "Ready"},
	{work: "status", line: "status " + benchPackage, wantOutput: "Ready"},
	{work: "log", line: "log --all " + benchPackage, wantOutput: benchPackage},
	{work: "history", line: "history " + benchPackage, wantOutput: "rollback"},
	{work: "remove", line: "remove --yes " + benchPackage},
}

// editor is the field manager of the edits that drift is to find.
const editor = "bench-editor"

// edit applies a source's one object over the deployed one.
func (g *growthRun) edit(src source) error {
	return g.client.CoreV1().RESTClient().Patch(types.ApplyPatchType).AbsPath(fmt.Sprintf(src.resource, g.ns), "app").
		Param("fieldManager", editor).Param("force", "true").Body([]byte(src.manifest)).Do(g.ctx).Error()
}

// growRevisions keeps every revision of a chart of 100 KB.
func growRevisions(g *growthRun) error {
	const lines, deploy = 5000, "deploy . --history-max 0"
	edition := func(number int) error {
		return textLines(lines, fmt.Sprint("edition ", number, ".")).write(g.workspace)
	}
	for i := range g.size {
		if err := edition(i); err != nil {
			return err
		}
		if _, _, err := run(g.alone("deploy", ".", "--history-max", "0")); err != nil {
			return err
		}
	}
	return g.timeEach(g.alone, append([]trial{
		{work: "deploy, unchanged", line: deploy, wantOutput: "Ready"},
		{work: "diff", line: "diff .", wantOutput: "upgrade", before: func() error { return edition(g.size) }},
		{work: "deploy", line: deploy, wantOutput: "Ready"},
		{work: "drift", line: "drift --exit-code"},
	}, closingTrials...)...)
}

// growImages pushes images of 100 KB.
func growImages(g *growthRun) (err error) {
	registry, err := g.sandbox.StartRegistry(g.ctx, g.dir, map[string]string{"push": "push-password", "pull": "pull-password"})
	if err != nil {
		return err
	}
	defer registry.Stop()
	undo, err := g.initializeAsZarf(registry.Address)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, undo()) }()

	const name = "example.test/bench/image-%[1]d:1"
	archive := zarfpkg.Package{Definition: `kind: ZarfPackageConfig
metadata: {name: images, architecture: amd64, aggregateChecksum: $SUM}
build: {architecture: amd64, version: v0.84.0}
components:
- name: images
  required: true
  images:
` + numbered(g.size, "", "  - "+name+"\n")}
	for i := range g.size {
		layer := zarfpkg.Layer{Seed: byte(i), Size: 100_000 + int64(i)}
		archive.Images = append(archive.Images, zarfpkg.Image{Name: fmt.Sprintf(name, i), Layers: []zarfpkg.Layer{layer}})
	}
	const file = "zarf-package-images-amd64.tar.zst"
	besideZarfState := func(args ...string) *exec.Cmd { return g.command(g.decklog, append(args, "--no-daemon")...) }
	return g.timeEach(besideZarfState,
		trial{work: "diff", line: "diff " + file, wantOutput: "image", before: func() error { return archive.Write(filepath.Join(g.dir, file)) }},
		trial{work: "deploy", line: "deploy " + file, wantOutput: "Ready"},
		trial{work: "deploy, unchanged", line: "deploy " + file, wantOutput: "Ready"},
		trial{work: "status", line: "status images", wantOutput: "Ready"},
		trial{work: "history", line: "history images", wantOutput: "image-0"},
		trial{work: "remove", line: "remove --yes images"},
	)
}

// growPackages installs packages of one chart each, all in one namespace.
func growPackages(g *growthRun) error {
	if err := manyComponents(1, "first").write(g.workspace); err != nil {
		return err
	}
	for i := range g.size {
		if _, _, err := run(g.alone("install", fmt.Sprint("app-", i), "./chart", "-n", g.ns, "--create-namespace")); err != nil {
			return err
		}
	}
	last := fmt.Sprint("app-", g.size-1)
	return g.timeEach(g.alone,
		trial{work: "install one more", line: "install more ./chart -n " + g.ns, wantOutput: "Ready"},
		trial{work: "list", line: "list", wantOutput: last},
		trial{work: "list --refresh in a new home", line: "list --refresh --home second-home", wantOutput: last},
		trial{work: "drift", line: "drift --exit-code"},
		trial{work: "log", line: "log --all", wantOutput: last},
		trial{work: "rebuild", line: "rebuild"},
		trial{work: "ledger verify", line: "ledger verify"},
	)
}

// growHomes asks a stream to which each home has published 200 events.
func growHomes(g *growthRun) error {
	return g.inFleet(g.ctx, g.size, 200, func(f *fleetBench) error {
		name := packageName(0)
		return g.timeEach(f.command,
			trial{work: "rebuild --fleet", line: "rebuild --fleet"},
			trial{work: "list --fleet, after one more", line: "list --fleet", wantOutput: "Ready", before: f.publishLedger},
			trial{work: "status --fleet", line: "status --fleet " + name, wantOutput: name},
			trial{work: "history --fleet", line: "history --fleet " + name, wantOutput: "deploy"},
			trial{work: "log --fleet", line: "log --fleet", wantOutput: "Succeeded"},
			trial{work: "ledger verify --fleet", line: "ledger verify --fleet"},
		)
	})
}
