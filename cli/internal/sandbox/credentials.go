package sandbox

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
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

	certFile = "server.crt"
	// keyFile signs service account tokens too.
	keyFile   = "server.key"
	tokenFile = "tokens.csv"
)

// writeCredentials writes what the API server at a URL and its administrator
// need to trust each other, and returns the administrator's configuration.
func (s *Sandbox) writeCredentials(server string) (*rest.Config, error) {
	cert, key, err := selfSigned()
	if err != nil {
		return nil, err
	}
	token := rand.Text()
	kubeconfig := api.Config{
		Clusters:       map[string]*api.Cluster{contextName: {Server: server, CertificateAuthorityData: cert}},
		AuthInfos:      map[string]*api.AuthInfo{"admin": {Token: token}},
		Contexts:       map[string]*api.Context{contextName: {Cluster: contextName, AuthInfo: "admin"}},
		CurrentContext: contextName,
	}
	return &rest.Config{Host: server, BearerToken: token, TLSClientConfig: rest.TLSClientConfig{CAData: cert}, QPS: -1},
		errors.Join(
			os.WriteFile(s.path(certFile), cert, 0o600),
			os.WriteFile(s.path(keyFile), key, 0o600),
			os.WriteFile(s.path(tokenFile), []byte(token+",admin,admin,system:masters\n"), 0o600),
			clientcmd.WriteToFile(kubeconfig, s.Kubeconfig),
		)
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
