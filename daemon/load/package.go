package load

import (
	"cmp"
	"context"

	"github.com/decklog/decklog/daemon/internal/source"
	"github.com/decklog/decklog/daemon/internal/source/inputs"
	"github.com/decklog/decklog/daemon/internal/source/oncreate"
	"github.com/decklog/decklog/daemon/internal/source/signature"
	"github.com/decklog/decklog/daemon/internal/tempdir"
	"github.com/decklog/decklog/daemon/spec"
)

type (
	// Options are the options of [Package]. The zero value selects the required and
	// default components, in their own namespaces and with their default variables.
	Options = source.Options
	// Shared holds settings that may be meant for several packages, as those of a zarf-config file are.
	Shared = source.Shared
	// Signature holds Zarf's flags for verifying a signature. The zero value warns of a signed package, and passes all.
	Signature = signature.Policy
	// OnCreate says how a source's onCreate actions run. They are part of its build,
	// so they run during [Package], and no event tells of them.
	OnCreate = oncreate.Options
	// Variable describes a variable whose value is asked for.
	Variable = inputs.Variable
)

// Package loads the package at path: a folder that holds a zarf.yaml, such a file
// itself, or what Zarf has built: a .tar or .tar.zst archive, a part of a split one, or an
// https:// or oci:// URL. The caller must call the package's Close once it has been deployed.
func Package(ctx context.Context, path string, opts Options) (*spec.Package, error) {
	opts.Tool = cmp.Or(opts.Tool, defaultTool)
	pkg, err := source.Load(ctx, path, opts)
	return result(ctx, pkg, err)
}

// RemoveLeftovers deletes the temporary files of the loads whose processes have died. The
// folder is as the option TempDir. Each load that needs a temporary folder does so too.
func RemoveLeftovers(tempDir string) { tempdir.Sweep(tempDir) }
