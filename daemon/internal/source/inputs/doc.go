// Package inputs works out the variables and the package values that a deploy starts with, from
// the package's defaults, the command line, a zarf-config and prompts. Its errors quote no value.
package inputs
