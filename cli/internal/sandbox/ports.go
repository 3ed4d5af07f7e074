package sandbox

import (
	"errors"
	"fmt"
	"net"
)

const loopback = "127.0.0.1"

var errPortTaken = errors.New("another process took its port")

type ports struct{ etcdClient, etcdPeer, apiServer int }

// freePorts returns distinct ports that were free a moment ago.
func freePorts() (ports, error) {
	var p ports
	for _, port := range []*int{&p.etcdClient, &p.etcdPeer, &p.apiServer} {
		listener, err := net.Listen("tcp", loopback+":0")
		if err != nil {
			return ports{}, err
		}
		defer listener.Close() // not before the others are chosen
		*port = listener.Addr().(*net.TCPAddr).Port
	}
	return p, nil
}

func loopbackURL(scheme string, port int) string {
	return fmt.Sprintf("%s://%s:%d", scheme, loopback, port)
}
