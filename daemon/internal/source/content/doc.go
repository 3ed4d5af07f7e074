// Package content reads what a component names: its charts with their values, its manifests and kustomizations, its
// files and its data injections. What depends on a deploy's variables becomes a function that the deploy calls.
package content
