// Package built opens what Zarf or UDS CLI has built, from a file, a URL or a registry. It checks
// the signature, and finds the definition, the images and the repositories inside.
package built
