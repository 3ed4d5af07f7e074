package zarfstate

import (
	"fmt"
	"strconv"

	"golang.org/x/crypto/bcrypt"
)

// The entries of a component's stateAccess.
const (
	RegistryCredentials = "registryCredentials"
	GitCredentials      = "gitCredentials"
	AgentCerts          = "agentCerts"
)

// Fields is data for a template, which has no fixed schema.
type Fields = map[string]any

// Tokens returns the built-in tokens that every component has, by their names after ZARF_.
func (s *State) Tokens() map[string]string {
	r, git, injector := s.Registry, s.Git, s.Injector
	return map[string]string{
		"STORAGE_CLASS": s.StorageClass, "IPV6_ONLY": strconv.FormatBool(s.IPFamily == "ipv6"),

		"REGISTRY": r.Address, "REGISTRY_PORT": strconv.Itoa(r.Port), "NODEPORT": strconv.Itoa(r.Port),
		"REGISTRY_PROXY": strconv.FormatBool(r.Mode == modeProxy), "REGISTRY_MTLS_ENABLED": strconv.FormatBool(r.MTLS()),
		"REGISTRY_AUTH_PUSH": r.PushPassword, "REGISTRY_AUTH_PULL": r.PullPassword,

		"GIT_PUSH": git.PushUsername, "GIT_PULL": git.PullUsername, "GIT_AUTH_PUSH": git.PushPassword, "GIT_AUTH_PULL": git.PullPassword,

		"INJECTOR_IMAGE": injector.InjectorImage, "INJECTOR_HOSTPORT": strconv.Itoa(injector.Port),
		"INJECTOR_PAYLOAD_CONFIGMAPS": strconv.Itoa(injector.PayloadConfigMapAmount), "INJECTOR_SHASUM": injector.PayloadShaSum,
	}
}

// TokensOf returns the further tokens of the components that are named as Zarf's own.
func (s *State) TokensOf(component string) (map[string]string, error) {
	switch component {
	case "zarf-agent":
		return map[string]string{
			"AGENT_CA": s.AgentTLS.CA, "AGENT_CRT": s.AgentTLS.Cert, "AGENT_KEY": s.AgentTLS.Key,
			"AGENT_MUTATION_POLICY": s.AgentMutationPolicy,
		}, nil
	case "zarf-registry", "zarf-seed-registry":
		htpasswd, err := s.Registry.htpasswd()
		return map[string]string{"SEED_REGISTRY": s.localAddress(s.Injector.Port), "HTPASSWD": htpasswd, "REGISTRY_SECRET": s.Registry.Secret}, err
	}
	return nil, nil
}

// Public returns what every template sees as .State.
func (s *State) Public() Fields {
	r, git, injector := s.Registry, s.Git, s.Injector
	return Fields{
		"Distro": s.Distro, "StorageClass": s.StorageClass, "IPFamily": s.IPFamily,
		"Registry": Fields{
			"Address": r.Address, "Port": r.Port, "PushUsername": r.PushUsername, "PullUsername": r.PullUsername,
			"Mode": r.Mode, "MTLSEnabled": r.MTLS(), "SeedAddress": s.localAddress(injector.Port),
		},
		"Git": Fields{
			"Address": git.Address, "PushUsername": git.PushUsername, "PullUsername": git.PullUsername, "IsInternal": git.Address == internalGitServer,
		},
		"Injector": Fields{
			"Image": injector.InjectorImage, "Port": injector.Port, "PayloadConfigMaps": injector.PayloadConfigMapAmount, "PayloadShaSum": injector.PayloadShaSum,
		},
	}
}

// Granted returns what a component's stateAccess adds to [State.Public].
func (s *State) Granted(access []string) (Fields, error) {
	granted := Fields{}
	for _, entry := range access {
		switch r := s.Registry; entry {
		case RegistryCredentials:
			htpasswd, err := r.htpasswd()
			if err != nil {
				return nil, err
			}
			granted["Registry"] = Fields{"PushPassword": r.PushPassword, "PullPassword": r.PullPassword, "Secret": r.Secret, "Htpasswd": htpasswd}
		case GitCredentials:
			granted["Git"] = Fields{"PushPassword": s.Git.PushPassword, "PullPassword": s.Git.PullPassword}
		case AgentCerts:
			granted["Agent"] = Fields{"CA": s.AgentTLS.CA, "Cert": s.AgentTLS.Cert, "Key": s.AgentTLS.Key}
		}
	}
	return granted, nil
}

// htpasswd is salted anew at each call. Its two lines are joined by an escape, for use between YAML's double quotes.
func (r Registry) htpasswd() (string, error) {
	if !r.Internal() {
		return "", nil
	}
	push, err := bcrypt.GenerateFromPassword([]byte(r.PushPassword), bcrypt.DefaultCost)
	if err != nil {
		return "", fmt.Errorf("hash the registry's push password: %w", err)
	}
	pull, err := bcrypt.GenerateFromPassword([]byte(r.PullPassword), bcrypt.DefaultCost)
	if err != nil {
		return "", fmt.Errorf("hash the registry's pull password: %w", err)
	}
	return fmt.Sprintf(`%s:%s\n%s:%s`, r.PushUsername, push, r.PullUsername, pull), nil
}
