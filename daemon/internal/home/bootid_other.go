//go:build !linux

package home

import "syscall"

// bootID tells the running kernel from every other, and from its own earlier runs.
func bootID() (string, error) { return syscall.Sysctl("kern.bootsessionuuid") }
