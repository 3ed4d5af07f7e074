// Package zarfstate reads what `zarf init` has stored about a cluster, and derives
// from it what packages expect: tokens and template data. It is pure.
package zarfstate

import (
	"cmp"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"net"
	"strconv"
	"time"
)

// Where `zarf init` puts things.
const (
	Namespace = "zarf"
	// SecretName is the Secret that holds the state under SecretKey.
	SecretName = "zarf-state"
	SecretKey  = "state"
	// RegistryService leads to the cluster's own registry, whose pods listen on RegistryPort.
	RegistryService = "zarf-docker-registry"
	RegistryPort    = 5000
	// ClientTLSSecret holds the certificate with which that registry is reached under mTLS.
	ClientTLSSecret = "zarf-registry-client-tls"

	internalGitServer = "http://zarf-gitea-http.zarf.svc.cluster.local:3000"
)

// The modes of a registry.
const (
	modeNodePort = "nodeport"
	modeProxy    = "proxy"
	modeExternal = "external"
)

// State is the state of a cluster. It holds passwords and keys. The zero value is that of a cluster which Zarf has not set up.
type State struct {
	Distro, StorageClass, IPFamily, AgentMutationPolicy string

	Registry Registry `json:"registryInfo"`
	Git      Server   `json:"gitServer"`
	// AgentTLS holds PEM in base64.
	AgentTLS struct{ CA, Cert, Key string }
	Injector struct {
		InjectorImage, PayloadShaSum string
		Port, PayloadConfigMapAmount int
	} `json:"injectorInfo"`
}

// Server is a registry or a git server. Its address is empty if the cluster has none.
type Server struct {
	Address                    string
	PushUsername, PushPassword string
	PullUsername, PullPassword string
}

// PullLogin returns the pull user's name and password as HTTP's basic authentication sends them.
func (s Server) PullLogin() string { return encode(s.PullUsername + ":" + s.PullPassword) }

// Registry is where a cluster's nodes pull images from.
type Registry struct {
	Server
	Mode                 string `json:"registryMode"`
	MTLSStrategy, Secret string
	Port, NodePort       int
}

// Parse reads the state's JSON. Its error quotes none of that.
func Parse(stored []byte) (*State, error) {
	s := &State{}
	if json.Unmarshal(stored, s) != nil {
		return nil, errors.New("the state that `zarf init` stored cannot be read")
	}
	// An older Zarf stored neither the port nor the mode.
	r := &s.Registry
	r.Port = cmp.Or(r.Port, r.NodePort)
	if r.Mode == "" && r.Address == s.localAddress(r.Port) {
		r.Mode = modeNodePort
	}
	r.Mode = cmp.Or(r.Mode, modeExternal)
	return s, nil
}

// Internal reports whether the registry is the one that `zarf init` runs in the cluster.
func (r Registry) Internal() bool { return r.Mode == modeNodePort || r.Mode == modeProxy }

// MTLS reports whether the registry asks for the certificate in [ClientTLSSecret].
func (r Registry) MTLS() bool { return r.MTLSStrategy != "" && r.MTLSStrategy != "none" }

func (s *State) localAddress(port int) string {
	if s.IPFamily == "ipv6" {
		return net.JoinHostPort("::1", strconv.Itoa(port))
	}
	return net.JoinHostPort("127.0.0.1", strconv.Itoa(port))
}

// AgentExpiry returns when the agent's certificate ends, or zero if there is none to read.
func (s *State) AgentExpiry() time.Time {
	block, _ := pem.Decode(decode(s.AgentTLS.Cert))
	if block == nil {
		return time.Time{}
	}
	certificate, err := x509.ParseCertificate(block.Bytes)
	if err != nil {
		return time.Time{}
	}
	return certificate.NotAfter
}

// Secrets returns the texts that may be neither shown nor recorded.
func (s *State) Secrets() (secrets []string) {
	all := []string{s.Registry.Secret, s.AgentTLS.Key, string(decode(s.AgentTLS.Key))}
	for _, server := range []Server{s.Registry.Server, s.Git} {
		if server.PushPassword+server.PullPassword != "" {
			all = append(all, server.PushPassword, server.PullPassword, server.PullLogin(), encode(server.PushUsername+":"+server.PushPassword))
		}
	}
	for _, secret := range all {
		if secret != "" {
			secrets = append(secrets, secret)
		}
	}
	return secrets
}

func encode(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

// decode returns nothing for a text that is no base64.
func decode(text string) []byte {
	data, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return nil
	}
	return data
}
