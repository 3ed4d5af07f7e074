package sandbox

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	probeInterval = 50 * time.Millisecond
	probeTimeout  = 2 * time.Second
)

// component is one program of the control plane.
type component struct {
	name string
	args []string
	// probe returns nil once the program works.
	probe func(context.Context, *process) error
}

func (s *Sandbox) etcd(p ports) component {
	client, peer := loopbackURL("http", p.etcdClient), loopbackURL("http", p.etcdPeer)
	return component{
		name: "etcd",
		args: []string{
			"--data-dir=" + s.path("etcd"),
			"--listen-client-urls=" + client,
			"--advertise-client-urls=" + client,
			"--listen-peer-urls=" + peer,
			"--initial-advertise-peer-urls=" + peer,
			"--initial-cluster=default=" + peer,
			"--unsafe-no-fsync",
			// A lone member still waits out an election, and wakes for each heartbeat.
			"--heartbeat-interval=100",
			"--election-timeout=500",
		},
		// An answer on the port could come from another sandbox's etcd.
		probe: func(_ context.Context, etcd *process) error {
			if !strings.Contains(etcd.log(), "ready to serve client requests") {
				return errors.New("not serving yet")
			}
			return nil
		},
	}
}

func (s *Sandbox) apiServer(p ports) component {
	return component{
		name: "kube-apiserver",
		args: append([]string{
			"--etcd-servers=" + loopbackURL("http", p.etcdClient),
			"--bind-address=" + loopback,
			"--secure-port=" + strconv.Itoa(p.apiServer),
			"--tls-cert-file=" + s.path(certFile),
			"--tls-private-key-file=" + s.path(keyFile),
			"--token-auth-file=" + s.path(tokenFile),
			"--authorization-mode=RBAC",
			"--service-account-issuer=https://kubernetes.default.svc",
			"--service-account-key-file=" + s.path(keyFile),
			"--service-account-signing-key-file=" + s.path(keyFile),
			"--allow-privileged",
			// Administrators are exempt from it, and still pay for it on each request.
			"--enable-priority-and-fairness=false",
			// With these, and no endpoint controllers, the Service behind a
			// chart's webhook is never dialled outside loopback.
			"--advertise-address=" + loopback,
			"--endpoint-reconciler-type=none",
			"--enable-aggregator-routing",
			"--service-cluster-ip-range=127.128.0.0/16",
		}, s.auditFlags()...),
		probe: func(ctx context.Context, _ *process) error {
			return s.client.Discovery().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
		},
	}
}

func (s *Sandbox) controllerManager() component {
	return component{
		name: "kube-controller-manager",
		args: []string{
			"--kubeconfig=" + s.path(ownKubeconfig),
			"--root-ca-file=" + s.path(certFile),
			"--service-account-private-key-file=" + s.path(keyFile),
			"--flex-volume-plugin-dir=" + s.path("flex"), // or it makes a folder under /usr
			"--leader-elect=false",
			"--secure-port=0",
			"--kube-api-qps=500",
			"--kube-api-burst=1000",
			"--controllers=*,-endpoints-controller,-endpointslice-controller," +
				"-endpointslice-mirroring-controller,-node-lifecycle-controller",
		},
		// The controllers share their informers, so they all start work together.
		probe: func(ctx context.Context, _ *process) error {
			_, err := s.client.CoreV1().ServiceAccounts(metav1.NamespaceDefault).Get(ctx, "default", metav1.GetOptions{})
			return err
		},
	}
}

// launch starts a component and waits until it works, or any program has exited.
func (s *Sandbox) launch(ctx context.Context, c component) error {
	p, err := startProcess(filepath.Join(s.Bin, c.name), c.args, s.path(c.name+".log"))
	if err != nil {
		return err
	}
	s.processes = append(s.processes, p)

	ticker := time.NewTicker(probeInterval)
	defer ticker.Stop()
	for {
		for _, started := range s.processes {
			if err := started.failure(); err != nil {
				return err
			}
		}
		probeCtx, cancel := context.WithTimeout(ctx, probeTimeout)
		err := c.probe(probeCtx, p)
		cancel()
		if err == nil {
			return nil
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return p.withLog(fmt.Errorf("is not ready (%w): %w", err, context.Cause(ctx)))
		}
	}
}
