package content

import (
	"bytes"
	"context"

	"github.com/decklog/decklog/daemon/internal/source/diag"
	"github.com/decklog/decklog/daemon/internal/source/fetch"
	"github.com/decklog/decklog/daemon/internal/source/localfile"
	"github.com/decklog/decklog/daemon/internal/source/yamldoc"
	"github.com/decklog/decklog/daemon/internal/source/zarfyaml"
	"github.com/decklog/decklog/daemon/scope"
)

// Text is a values file or a manifest, as its author wrote it.
type Text struct {
	// Name is the path, or the URL without its credentials.
	Name string
	Data []byte
	// Template is set if the text is a Go template.
	Template bool
}

func downloadText(ctx context.Context, d download, from diag.Position) (name string, text []byte, err error) {
	text, err = fetch.File(ctx, d.url, localfile.MaxSize)
	if err != nil {
		return "", nil, from.Errorf("cannot download %w; check the URL", err)
	}
	if err := d.verify(bytes.NewReader(text), from); err != nil {
		return "", nil, err
	}
	text, err = localfile.CleanText(d.String(), text)
	return d.String(), text, err
}

// checkSyntax reports the syntax errors that would remain whatever the variables and
// values are. The full check has to wait until the deploy, when all are known.
func (in Text) checkSyntax(from diag.Position) error {
	switch hasToken := scope.HasToken(in.Data); {
	case in.Template && !hasToken:
		if err := scope.CheckTemplate(in.Name, string(in.Data)); err != nil {
			return from.Errorf("%w; write a Go template, or turn templating off", err)
		}
	case !in.Template && hasToken:
		// A token may expand to a block or to a word, so report only an error that both
		// forms have. Unreplaced, a token is a YAML comment, which simulates the block.
		_, asBlocks := yamldoc.Parse(in.Name, in.Data)
		_, asWords := yamldoc.Parse(in.Name, scope.ReplaceTokens(in.Data, "word"))
		if asBlocks != nil && asWords != nil && asBlocks.Error() == asWords.Error() {
			return asWords
		}
	}
	return nil
}

// dependsOnScope reports whether the text depends on the deploy's variables or values.
func (in Text) dependsOnScope() bool { return in.Template || scope.HasToken(in.Data) }

// render returns the text as it is in a scope.
func (in Text) render(s *scope.Scope) ([]byte, error) {
	text, err := s.Tokens(string(in.Data))
	if err != nil {
		return nil, diag.Position{File: in.Name}.Errorf("%w", err)
	}
	if in.Template {
		text, err = s.Template(in.Name, text)
	}
	return []byte(text), err
}

// ReadText reads a file or a URL. from is the place that names it.
func ReadText(ctx context.Context, place string, from diag.Position, template bool) (in Text, err error) {
	in = Text{Name: place, Template: template}
	if err := ctx.Err(); err != nil {
		return in, err
	}
	if zarfyaml.IsURL(place) {
		in.Name, in.Data, err = downloadText(ctx, parseDownload(place), from)
	} else {
		in.Data, err = localfile.ReadText(place, from)
	}
	if err != nil {
		return in, err
	}
	return in, in.checkSyntax(from)
}
