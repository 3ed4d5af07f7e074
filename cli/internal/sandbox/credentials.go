package sandbox

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/keyutil"
)

const (
	contextName = "sandbox"
	// ownUser is whom the controllers and the kubelet act as.
	ownUser       = "control-plane"
	ownKubeconfig = "control-plane.kubeconfig"

	certFile = "server.crt"
	// keyFile signs service account tokens too.
	keyFile   = "server.key"
	tokenFile = "tokens.csv"
)

// writeCredentials writes what the API server at a URL and its users need to
// trust each other. It returns the configuration of the sandbox's own user.
func (s *Sandbox) writeCredentials(server string) (*rest.Config, error) {
	cert, key, err := selfSigned()
	if err != nil {
		return nil, err
	}
	s.Config = &rest.Config{Host: server, BearerToken: rand.Text(), TLSClientConfig: rest.TLSClientConfig{CAData: cert}, QPS: -1}
	own := rest.CopyConfig(s.Config)
	own.BearerToken = rand.Text()
	tokens := fmt.Sprintf("%s,admin,admin,system:masters\n%s,%s,%[3]s,system:masters\n", s.Config.BearerToken, own.BearerToken, ownUser)
	return own, errors.Join(
		os.WriteFile(s.path(certFile), cert, 0o600),
		os.WriteFile(s.path(keyFile), key, 0o600),
		os.WriteFile(s.path(tokenFile), []byte(tokens), 0o600),
		s.WriteKubeconfig(s.Kubeconfig, s.Config.BearerToken),
		s.WriteKubeconfig(s.path(ownKubeconfig), own.BearerToken),
	)
}

// WriteKubeconfig writes a self-contained file for the user that a token stands for.
func (s *Sandbox) WriteKubeconfig(path, token string) error {
	return clientcmd.WriteToFile(api.Config{
		Clusters:       map[string]*api.Cluster{contextName: {Server: s.Config.Host, CertificateAuthorityData: s.Config.CAData}},
		AuthInfos:      map[string]*api.AuthInfo{contextName: {Token: token}},
		Contexts:       map[string]*api.Context{contextName: {Cluster: contextName, AuthInfo: contextName}},
		CurrentContext: contextName,
	}, path)
}

// selfSigned returns, as PEM, a certificate for loopback that is its own CA.
func selfSigned() (cert, key []byte, err error) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "decklog sandbox"},
		IPAddresses:           []net.IP{net.ParseIP(loopback)},
		NotBefore:             time.Now().Add(-time.Hour),
		NotAfter:              time.Now().AddDate(1, 0, 0),
		KeyUsage:              x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		IsCA:                  true,
		BasicConstraintsValid: true,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	if err != nil {
		return nil, nil, err
	}
	key, err = keyutil.MarshalPrivateKeyToPEM(private)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), key, err
}
