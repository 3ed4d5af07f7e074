// Package zarfyaml is the format of zarf.yaml: its schema in both API versions, decoding with the position of
// every key, validation, the selection of components and the override of namespaces. It does no I/O.
package zarfyaml
