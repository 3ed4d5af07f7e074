// Package cluster reaches a Kubernetes cluster: its clients, its identity, and
// the Lease by which machines take turns on a package.
package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/time/rate"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/decklog/decklog/daemon/timescale"
	"github.com/decklog/decklog/events"
)

var identifyTimeout = timescale.Of(10 * time.Second)

var errUnreachable = errors.New("cannot reach the cluster")

// Access says how to find a cluster. Its zero value means what kubectl would use.
type Access struct {
	// Kubeconfig lists files, as $KUBECONFIG does.
	Kubeconfig string
	Context    string
	Overrides  Overrides
	// Name, if set, is what to call the cluster in place of the context's name.
	Name string
	// QPS, if positive, limits the requests a second, after a first Burst of them.
	QPS   float64
	Burst int
	// Env is added to the environment of a credential plugin.
	Env []string
	// Ledger is the id by which the API server's audit log can tell whose requests these are.
	Ledger string
	// Waiting, if set, is told what a slow request is waiting for.
	Waiting func(what string)
	// Trace, if set, gets a line for each request: its method, path, status and
	// duration, and never a body, header or query. It is called concurrently.
	Trace func(line string)
}

// UserAgent returns the header of the requests that are made for a ledger.
func UserAgent(ledger string) string { return strings.TrimSuffix("decklog/"+ledger, "/") }

// Cluster is a cluster that a kubeconfig points at.
type Cluster struct {
	// Target has no UID until Identify has been called.
	Target events.Target
	config *rest.Config
	loader clientcmd.ClientConfig
	// access has its Context filled in, if the kubeconfig has one.
	access *Access
	// limiter is nil if requests are not limited.
	limiter *rate.Limiter
}

// ErrNotConfigured is wrapped by the error of [Locate] if there is no kubeconfig, or it is empty.
var ErrNotConfigured = errors.New("no cluster is configured")

// Locate reads the kubeconfig. It does not contact the cluster.
func Locate(access Access) (*Cluster, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.MigrationRules = nil
	rules.WarnIfAllMissing = false
	if access.Kubeconfig != "" {
		rules.Precedence = filepath.SplitList(access.Kubeconfig)
	}
	for i, path := range rules.Precedence {
		if abs, err := filepath.Abs(path); err == nil && path != "" {
			rules.Precedence[i] = abs
		}
	}
	target := events.Target{Kubeconfig: strings.Join(rules.Precedence, string(filepath.ListSeparator)), Context: access.Context, Name: access.Name}
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{
		CurrentContext: access.Context, ClusterInfo: clientcmdapi.Cluster{Server: access.Overrides.Server},
	})
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, fmt.Errorf("%w in %s; set KUBECONFIG or pass --kubeconfig", ErrNotConfigured, target.Kubeconfig)
	} else if err != nil {
		return nil, fmt.Errorf("read the kubeconfig %s: %w; `kubectl config get-contexts` shows what it holds", target.Kubeconfig, err)
	}
	if raw, err := loader.RawConfig(); err == nil && target.Context == "" {
		target.Context = raw.CurrentContext
	}
	access.Kubeconfig, access.Context = target.Kubeconfig, target.Context
	if !access.Overrides.IsZero() {
		if access.Overrides.Server == "" {
			target.BaseContext = target.ContextName()
		}
		target.Context = events.OverriddenContext(target.Context)
	}
	if err := access.Overrides.apply(config); err != nil {
		return nil, err
	}

	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, fmt.Errorf("context %q: %w", target.Context, err)
	}
	server.User = nil
	ca := config.CAData
	if len(ca) == 0 && config.CAFile != "" {
		ca, err = os.ReadFile(config.CAFile)
		if err != nil {
			return nil, fmt.Errorf("context %q: %w", target.Context, err)
		}
	}
	target.Server = strings.TrimSuffix(server.String(), "/")
	target.Endpoint = events.Hash([]byte(target.Server + "\n" + strings.TrimSpace(string(ca))))

	config.QPS = -1
	config.UserAgent = UserAgent(access.Ledger)
	config.WarningHandler = rest.NoWarnings{}
	if plugin := config.ExecProvider; plugin != nil {
		var env []clientcmdapi.ExecEnvVar
		for _, entry := range access.Env {
			name, value, _ := strings.Cut(entry, "=")
			env = append(env, clientcmdapi.ExecEnvVar{Name: name, Value: value})
		}
		plugin.Env = append(env, plugin.Env...)
	}
	if access.Trace != nil {
		config = wrapped(config, traced(access.Trace))
	}
	c := &Cluster{Target: target, config: config, loader: loader, access: &access}
	if access.QPS > 0 {
		c.limiter = rate.NewLimiter(rate.Limit(access.QPS), max(access.Burst, 1))
	}
	return c, nil
}

// Identify contacts the cluster and fills in Target.UID where it may be read.
// The server has ten seconds, which start once the credentials are at hand.
func (c *Cluster) Identify(ctx context.Context) error {
	limited, clients, release, err := c.connectTimed(ctx, identifyTimeout)
	defer release()
	if err != nil {
		return fmt.Errorf("context %q: %w", c.Target.Context, err)
	}

	system, err := clients.Core.CoreV1().Namespaces().Get(limited, metav1.NamespaceSystem, metav1.GetOptions{})
	switch {
	case err == nil:
		c.Target.UID = string(system.UID)
	case apierrors.IsForbidden(err):
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case apierrors.IsUnauthorized(err):
		return fmt.Errorf("%s (context %q) refused the credentials; log in again", c.Target.Server, c.Target.Context)
	case errors.Is(err, errLogin):
		return fmt.Errorf("context %q: %w", c.Target.Context, withoutURL(err))
	default:
		return fmt.Errorf("%w at %s (context %q): %w; check it with `kubectl cluster-info`",
			errUnreachable, c.Target.Server, c.Target.Context, withoutAddresses(err))
	}
	return nil
}

// ID returns the id that a ledger gives the cluster when it first meets it. If the UID may be read, it is the same at every address.
func (c *Cluster) ID() string { return cmp.Or(c.Target.ClusterID(), c.IDAtAddress()) }

// IDAtAddress returns an id that differs for each address of the cluster.
func (c *Cluster) IDAtAddress() string {
	return events.Hash([]byte(c.Target.Endpoint + c.Target.UID))[:12]
}

// Credentials lists the secrets by which the cluster is reached.
func (c *Cluster) Credentials() []string {
	secrets := []string{c.config.BearerToken, c.config.Password, string(c.config.KeyData)}
	if provider := c.config.AuthProvider; provider != nil {
		secrets = append(secrets, provider.Config["id-token"], provider.Config["refresh-token"], provider.Config["client-secret"])
	}
	return secrets
}

// Namespace returns the context's default namespace.
func (c *Cluster) Namespace() string {
	if namespace, _, err := c.loader.Namespace(); err == nil {
		return namespace
	}
	return metav1.NamespaceDefault
}

// Pin writes a kubeconfig that holds this cluster's context and no other.
func (c *Cluster) Pin(path string) error {
	if !c.access.Overrides.IsZero() {
		return clientcmd.WriteToFile(c.asKubeconfig(), path)
	}
	raw, err := c.loader.RawConfig()
	if err != nil {
		return err
	}
	pinned := raw.DeepCopy()
	// With no context, decklog runs in a pod, and an empty file leads there too.
	pinned.CurrentContext = c.Target.Context
	if pinned.CurrentContext != "" {
		err = clientcmdapi.MinifyConfig(pinned)
	}
	return errors.Join(err, clientcmd.WriteToFile(*pinned, path))
}

// Save is like Pin, and returns an access whose target names that file first.
// The target alone then leads to the cluster, with the same overrides.
func (c *Cluster) Save(path string) (Access, error) {
	if strings.ContainsRune(path, filepath.ListSeparator) {
		return Access{}, fmt.Errorf("cannot keep the --kube-* settings in %s, as a kubeconfig's path may hold no %q", path, filepath.ListSeparator)
	}
	access := *c.access
	access.Kubeconfig = path + string(filepath.ListSeparator) + access.Kubeconfig
	return access, c.Pin(path)
}
