// Package usage compares what the user gives with what a package refers to. It finds the names that are
// misspelt or unused, the references that nothing will fill, and the secrets that a deploy needs.
package usage
