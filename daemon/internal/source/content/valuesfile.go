package content

import (
	"context"

	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/decklog/decklog/daemon/internal/source/diag"
	"github.com/decklog/decklog/daemon/internal/source/fetch"
	"github.com/decklog/decklog/daemon/internal/source/yamldoc"
	"github.com/decklog/decklog/daemon/internal/stall"
	"github.com/decklog/decklog/daemon/scope"
	"github.com/decklog/decklog/daemon/spec"
)

// DecodeValues parses a file as a chart's values.
func DecodeValues(ctx context.Context, in Text, warnings *diag.Warnings) (spec.Values, error) {
	yamldoc.WarnOfNoBreakSpace(in.Name, in.Data, warnings)
	return stall.Await(ctx, func() (spec.Values, error) { return parseValues(in.Name, in.Data) })
}

// parseValues reads a chart's values as Helm 4 does: by the rules of YAML 1.1,
// with the documents merged in order.
func parseValues(file string, text []byte) (values spec.Values, err error) {
	documents, err := yamldoc.Mappings(file, text)
	if err != nil || len(documents) == 0 {
		return nil, err
	}
	err = yamldoc.CheckData(file, text, func(text []byte) (err error) {
		values, err = mergeDocuments(text)
		return err
	})
	return values, err
}

func mergeDocuments(text []byte) (spec.Values, error) {
	documents, err := fetch.SplitDocuments(text)
	if err != nil {
		return nil, err
	}
	merged := spec.Values{}
	for _, document := range documents {
		values, err := chartutil.ReadValues(document)
		if err != nil {
			return nil, err
		}
		merged = scope.Merge(merged, values)
	}
	return merged, nil
}
