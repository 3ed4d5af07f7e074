package zarfcluster

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/url"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/decklog/decklog/daemon/internal/airgap/push"
	"github.com/decklog/decklog/daemon/internal/airgap/zarfstate"
	"github.com/decklog/decklog/daemon/internal/distribution"
	"github.com/decklog/decklog/daemon/internal/kube/pods"
	"github.com/decklog/decklog/daemon/spec"
)

// forwardedHost stands for the cluster's own registry in URLs. That registry's certificate covers it.
const forwardedHost = "127.0.0.1:5000"

// OpenRegistry contacts the cluster's registry: through a port-forward if it runs in the cluster, and otherwise directly.
func (c *Cluster) OpenRegistry(ctx context.Context, given spec.PushOptions, retry push.Retry) (*push.Registry, error) {
	host := hostOf(c.Registry.Address)
	opts := push.RegistryOptions{Server: c.Registry.Server, Retry: retry, Route: push.Route{Host: host.Host}}
	if given.PlainHTTP {
		opts.Scheme = distribution.HTTPOrHTTPS
	} else if isLocal(host.Hostname()) {
		opts.Scheme = distribution.HTTPSOrHTTP
	}
	switch service, named := serviceAt(host.Host); {
	case c.Registry.Internal():
		opts.Scheme = distribution.HTTP
		opts.Route = c.routeTo(forwardedHost, pods.ServicePort{Namespace: c.namespace, Name: zarfstate.RegistryService, Port: zarfstate.RegistryPort})
	case named:
		opts.Route = c.routeTo(host.Host, service)
	default:
		behind, port, err := c.registryService(ctx)
		if err != nil && !apierrors.IsForbidden(err) {
			return nil, err
		} else if behind != nil {
			opts.Route = c.routeTo(host.Host, pods.ServicePort{Namespace: behind.Namespace, Name: behind.Name, Port: port})
		}
	}

	opts.Route.Fence = c.fence
	opts.Route.TLS = &tls.Config{InsecureSkipVerify: given.InsecureSkipTLSVerify}
	clientTLS, err := c.clientTLS(ctx)
	if err == nil && clientTLS != nil {
		opts.Scheme = distribution.HTTPS
		err = useCertificate(opts.Route.TLS, clientTLS)
	}
	if err != nil {
		return nil, err
	}
	return push.OpenRegistry(ctx, opts)
}

func useCertificate(config *tls.Config, secret *corev1.Secret) error {
	certificate, err := tls.X509KeyPair(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey])
	if err != nil {
		return fmt.Errorf("the registry's client certificate in the Secret %s/%s: %w", secret.Namespace, secret.Name, err)
	}
	config.Certificates = []tls.Certificate{certificate}
	config.RootCAs = x509.NewCertPool()
	if !config.RootCAs.AppendCertsFromPEM(secret.Data["ca.crt"]) {
		return fmt.Errorf("the Secret %s/%s has no certificate in ca.crt", secret.Namespace, secret.Name)
	}
	return nil
}

// GitServer returns the cluster's git server. As in Zarf, one that has a Service's address may be Gitea.
func (c *Cluster) GitServer(given spec.PushOptions, retry push.Retry) push.GitServer {
	server := push.GitServer{Server: c.Git, Retry: retry}
	if address, err := url.Parse(c.Git.Address); err == nil {
		if service, named := serviceAt(address.Host); named {
			server.Route, server.Grant = c.routeTo(address.Host, service), true
		}
	}
	server.Route.Fence = c.fence
	server.Route.TLS = &tls.Config{InsecureSkipVerify: given.InsecureSkipTLSVerify}
	return server
}

func (c *Cluster) routeTo(host string, service pods.ServicePort) push.Route {
	return push.Route{Host: host, Dial: func(ctx context.Context) (net.Conn, error) { return pods.Dial(ctx, c.clients, service) }}
}
