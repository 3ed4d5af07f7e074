package home

import "os"

// bootID tells the running kernel from every other, and from its own earlier runs.
func bootID() (string, error) {
	id, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return string(id), err
}
