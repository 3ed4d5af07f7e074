package built

import (
	"strings"

	"github.com/decklog/decklog/daemon/scope"
	"github.com/decklog/decklog/daemon/spec"
)

// NameInText replaces the path of [Package.Dir] in a message with the package's name,
// since that folder is deleted before anyone reads the message.
func (p *Package) NameInText(text string) string { return strings.ReplaceAll(text, p.Dir(), p.Name) }

// NameInError is [Package.NameInText] for an error, which may be nil.
func (p *Package) NameInError(err error) error {
	if err == nil {
		return nil
	}
	return renamedError{p.NameInText(err.Error()), err}
}

// NameInDeployErrors applies [Package.NameInError] to what a component's functions return during the deploy.
func (p *Package) NameInDeployErrors(c *spec.Component) {
	if place := c.PlaceFiles; place != nil {
		c.PlaceFiles = func(s *scope.Scope) error { return p.NameInError(place(s)) }
	}
	for i, ch := range c.Charts {
		if ch.Bind != nil {
			c.Charts[i].Bind = func(s *scope.Scope) ([]spec.File, spec.Values, error) {
				files, values, err := ch.Bind(s)
				return files, values, p.NameInError(err)
			}
		}
	}
}

type renamedError struct {
	text  string
	cause error
}

func (e renamedError) Error() string { return e.text }
func (e renamedError) Unwrap() error { return e.cause }
