package content

import (
	"context"

	"github.com/decklog/decklog/daemon/internal/source/diag"
	"github.com/decklog/decklog/daemon/internal/source/fetch"
	"github.com/decklog/decklog/daemon/internal/source/yamldoc"
	"github.com/decklog/decklog/daemon/internal/stall"
	"github.com/decklog/decklog/daemon/spec"
)

// DecodeValues parses a file as a chart's values.
func DecodeValues(ctx context.Context, in Text, warnings *diag.Warnings) (spec.Values, error) {
	yamldoc.WarnOfNoBreakSpace(in.Name, in.Data, warnings)
	return stall.Await(ctx, func() (spec.Values, error) { return parseValues(in.Name, in.Data) })
}

// parseValues reads a chart's values as Helm 4 does: by the rules of YAML 1.1,
// with the documents merged in order.
func parseValues(file string, text []byte) (spec.Values, error) {
	if yamldoc.CheckAliases(file, text) == nil {
		if values, err := fetch.MergeDocuments(text); err == nil && len(values) > 0 {
			return values, nil
		}
	}
	// A second parser knows the lines, and so can say what is wrong.
	documents, err := yamldoc.Mappings(file, text)
	if err != nil || len(documents) == 0 {
		return nil, err
	}
	return spec.Values{}, yamldoc.CheckData(file, text, func(text []byte) error {
		_, err := fetch.MergeDocuments(text)
		return err
	})
}
