// Package api holds an example for each row of the table in docs/reference/go-api.md. The tests compile them all, and run those
// that need no cluster, so a change that breaks what the manual shows fails there.
package api
