package zarfcluster

import (
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/decklog/decklog/daemon/internal/kube/pods"
)

var serviceHost = regexp.MustCompile(`^([^.]+)\.([^.]+)\.svc\.cluster\.local:(\d+)$`)

// serviceAt returns the Service that a host and port name, if they name one.
func serviceAt(host string) (pods.ServicePort, bool) {
	parts := serviceHost.FindStringSubmatch(host)
	if parts == nil {
		return pods.ServicePort{}, false
	}
	port, err := strconv.ParseUint(parts[3], 10, 16)
	return pods.ServicePort{Name: parts[1], Namespace: parts[2], Port: int32(port)}, err == nil
}

// hostOf returns the host and port of a registry's address.
func hostOf(address string) *url.URL {
	host, _, _ := strings.Cut(address, "/")
	return &url.URL{Host: host}
}

// nodePortOf returns the port of an address that may be a NodePort as a node sees it, or else zero.
func nodePortOf(address string) int32 {
	host := hostOf(address)
	port, _ := strconv.ParseUint(host.Port(), 10, 16)
	if !isLoopback(host.Hostname()) || port < 30000 || port > 32767 {
		return 0
	}
	return int32(port)
}

func isLoopback(name string) bool {
	ip, _ := netip.ParseAddr(name)
	return ip.IsLoopback() || name == "localhost" || strings.HasSuffix(name, ".localhost")
}

// isLocal reports whether Zarf would fall back to HTTP for a host without being asked to.
func isLocal(name string) bool {
	ip, _ := netip.ParseAddr(name)
	return isLoopback(name) || ip.IsPrivate() || strings.HasSuffix(name, ".local")
}
