// Package yamldoc parses YAML that a stranger wrote. It applies merge keys, bounds what aliases
// expand to, and turns the parser's errors into ones that name a line and quote no value.
package yamldoc
