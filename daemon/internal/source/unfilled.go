package source

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/decklog/decklog/daemon/scope"
)

// checkTokens refuses a token in a values file, a manifest or a file that nothing in the deploy will fill.
// Those of a chart's own templates count only if they are rendered, and so are checked then.
func (r *reader) checkTokens(selected []component, s *scope.Scope) error {
	awaited := slices.Clone(r.member.Awaited)
	for _, c := range selected {
		for _, a := range c.Actions.OnDeploy.all() {
			for _, v := range a.SetVariables {
				awaited = append(awaited, v.Name)
			}
		}
	}
	ahead := s.Awaiting(awaited)
	var errs errorList
	check := func(name string, text []byte) {
		if err := ahead.CheckTokens(string(text)); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", name, err))
		}
	}
	for _, in := range r.withTokens {
		check(in.name, in.text)
	}
	for _, p := range r.placements {
		err := walkFiles(p.from, func(name string, file *os.File, info fs.FileInfo) error {
			if info.Size() > maxFileSize {
				return nil
			}
			data, err := io.ReadAll(file)
			if isText(data) {
				check(p.Target+name, data)
			}
			return err
		})
		if err != nil {
			return errors.Join(errs.err(), readError(p.from, p.at("source"), err))
		}
	}
	return errs.err()
}
