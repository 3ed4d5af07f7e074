package content

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"strconv"

	"github.com/decklog/decklog/daemon/internal/source/diag"
	"github.com/decklog/decklog/daemon/internal/source/fetch"
	"github.com/decklog/decklog/daemon/internal/source/localfile"
	"github.com/decklog/decklog/daemon/internal/source/zarfyaml"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

// readInjections finds the files of a component's data injections.
func readInjections(ctx context.Context, store Store, c zarfyaml.Component) (injections []spec.Injection, err error) {
	for i, injection := range c.DataInjections {
		source := store.locate(c.Name, injection.Source, path.Join("data", strconv.Itoa(i), path.Base(injection.Target.Path)))
		at := c.AtItem("dataInjections", i)
		if zarfyaml.IsURL(source) {
			if source, err = downloadInjection(ctx, store, parseDownload(source), at); err != nil {
				return nil, err
			}
		} else if !store.Built && store.Volatile {
			if source, err = keepCopy(store, source, at); err != nil {
				return nil, err
			}
		}
		if _, err := os.Stat(source); err != nil {
			return nil, localfile.ReadError(source, at, err)
		}
		if source, err = filepath.EvalSymlinks(source); err != nil {
			return nil, localfile.ReadError(source, at, err)
		}
		injections = append(injections, spec.Injection{Injection: events.Injection(injection.Target), Source: source, Compress: injection.Compress})
	}
	return injections, nil
}

func downloadInjection(ctx context.Context, store Store, d download, at diag.Position) (string, error) {
	dir, err := store.Temp.NewFolder("data-")
	if err != nil {
		return "", at.Errorf("%w", err)
	}
	saved := filepath.Join(dir, path.Base(d.String()))
	if err := fetch.Save(ctx, d.url, saved, maxDownload); err != nil {
		return "", at.Errorf("cannot download %w; check the URL", err)
	}
	return saved, d.verifyFile(saved, at)
}
