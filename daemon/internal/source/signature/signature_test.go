package signature

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/base64"
	"fmt"
	"math/big"
	"testing"
	"time"

	"github.com/sigstore/sigstore/pkg/cryptoutils"
	"github.com/stretchr/testify/assert"
)

const (
	identity, issuer = "release@example.com", "https://login.example.com"
	definition       = "kind: ZarfPackageConfig\n"
)

var b64 = base64.StdEncoding.EncodeToString

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type key struct{ *ecdsa.PrivateKey }

func newKey() key { return key{must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))} }

func (k key) pem() []byte { return must(cryptoutils.MarshalPublicKeyToPEM(k.Public())) }

func (k key) sign(text string) string {
	sum := sha256.Sum256([]byte(text))
	return b64(must(ecdsa.SignASN1(rand.Reader, k.PrivateKey, sum[:])))
}

func messageSignature(signature string) string {
	sum := sha256.Sum256([]byte(definition))
	return fmt.Sprintf(`"messageSignature": {"messageDigest": {"algorithm": "SHA2_256", "digest": %q}, "signature": %q}`, b64(sum[:]), signature)
}

func signedWithKey(k key) Signed {
	return Signed{Content: []byte(definition), Claimed: true, Bundle: fmt.Appendf(nil,
		`{"mediaType": "application/vnd.dev.sigstore.bundle.v0.3+json", "verificationMaterial": {"publicKey": {"hint": "x"}}, %s}`, messageSignature(k.sign(definition)))}
}

// signedWithCertificate signs as cosign did a day ago, with a certificate that lasted ten minutes. It also returns the trusted root.
func signedWithCertificate(logged bool) (Signed, []byte) {
	then, authorityKey, leafKey, logKey := time.Now().Add(-24*time.Hour), newKey(), newKey(), newKey()
	authority := &x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: "authority"}, NotBefore: then.Add(-time.Hour), NotAfter: then.AddDate(1, 0, 0),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	authorityDER := must(x509.CreateCertificate(rand.Reader, authority, authority, authorityKey.Public(), authorityKey.PrivateKey))
	leaf := must(x509.CreateCertificate(rand.Reader, &x509.Certificate{
		SerialNumber: big.NewInt(2), NotBefore: then.Add(-time.Minute), NotAfter: then.Add(9 * time.Minute), EmailAddresses: []string{identity},
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageCodeSigning},
		ExtraExtensions: []pkix.Extension{{Id: asn1.ObjectIdentifier{1, 3, 6, 1, 4, 1, 57264, 1, 1}, Value: []byte(issuer)}},
	}, must(x509.ParseCertificate(authorityDER)), leafKey.Public(), authorityKey.PrivateKey))

	signature, logDER := leafKey.sign(definition), must(x509.MarshalPKIXPublicKey(logKey.Public()))
	logID := sha256.Sum256(logDER)
	body := b64(fmt.Appendf(nil, `{"apiVersion":"0.0.1","kind":"hashedrekord","spec":{"data":{"hash":{"algorithm":"sha256","value":"%x"}},"signature":{"content":%q,"publicKey":{"content":%q}}}}`,
		sha256.Sum256([]byte(definition)), signature, b64(cryptoutils.PEMEncode(cryptoutils.CertificatePEMType, leaf))))
	promise := logKey.sign(fmt.Sprintf(`{"body":%q,"integratedTime":%d,"logID":"%x","logIndex":7}`, body, then.Unix(), logID))
	var entry string
	if logged {
		entry = fmt.Sprintf(`{"logIndex": 7, "logId": {"keyId": %q}, "kindVersion": {"kind": "hashedrekord", "version": "0.0.1"},
			"integratedTime": %d, "inclusionPromise": {"signedEntryTimestamp": %q}, "canonicalizedBody": %q}`, b64(logID[:]), then.Unix(), promise, body)
	}
	bundle := fmt.Appendf(nil, `{"mediaType": "application/vnd.dev.sigstore.bundle+json;version=0.1",
		"verificationMaterial": {"x509CertificateChain": {"certificates": [{"rawBytes": %q}]}, "tlogEntries": [%s]}, %s}`, b64(leaf), entry, messageSignature(signature))

	since := fmt.Sprintf(`"validFor": {"start": %q}`, authority.NotBefore.UTC().Format(time.RFC3339))
	return Signed{Content: []byte(definition), Claimed: true, Bundle: bundle}, fmt.Appendf(nil, `{"mediaType": "application/vnd.dev.sigstore.trustedroot+json;version=0.1",
		"tlogs": [{"baseUrl": "https://log.example.com", "hashAlgorithm": "SHA2_256", "logId": {"keyId": %q}, "publicKey": {"rawBytes": %q, "keyDetails": "PKIX_ECDSA_P256_SHA_256", %s}}],
		"certificateAuthorities": [{"uri": "https://ca.example.com", "certChain": {"certificates": [{"rawBytes": %q}]}, %[3]s}]}`, b64(logID[:]), b64(logDER), since, b64(authorityDER))
}

func edited(s Signed) Signed {
	s.Content = []byte(definition + "#")
	return s
}

func TestPolicies(t *testing.T) {
	own, other := newKey(), newKey()
	unsigned, withKey := Signed{Content: []byte(definition)}, signedWithKey(own)
	legacy := Signed{Content: []byte(definition), Claimed: true, Legacy: []byte(own.sign(definition) + "\r\n")}
	keyless, root := signedWithCertificate(true)
	unlogged, unloggedRoot := signedWithCertificate(false)
	byKey, byIdentity := Policy{Key: own.pem()}, Policy{Identity: identity, Issuer: issuer, TrustedRoot: root}
	keyName := fmt.Sprintf("the key sha256:%x", sha256.Sum256(must(x509.MarshalPKIXPublicKey(own.Public()))))

	for name, test := range map[string]struct {
		Policy
		Signed
		signer, refusal string
	}{
		"nothing asked":          {Signed: unsigned},
		"never":                  {Policy: Policy{Verify: Never, Key: other.pem()}, Signed: withKey},
		"a key":                  {Policy: byKey, Signed: withKey, signer: keyName},
		"the older form":         {Policy: byKey, Signed: legacy, signer: keyName},
		"an identity":            {Policy: byIdentity, Signed: keyless, signer: identity + " (by " + issuer + ")"},
		"patterns":               {Policy: Policy{IdentityRegexp: "@example", IssuerRegexp: "login", TrustedRoot: root}, Signed: keyless, signer: identity + " (by " + issuer + ")"},
		"no signer named":        {Signed: withKey, refusal: ErrUnverified.Error()},
		"always, with no signer": {Policy: Policy{Verify: Always}, Signed: withKey, refusal: "needs to know its signer"},
		"unsigned":               {Policy: byKey, Signed: unsigned, refusal: "it is not signed"},
		"stripped":               {Policy: byKey, Signed: Signed{Claimed: true}, refusal: "its signature is missing"},
		"another key":            {Policy: Policy{Key: other.pem()}, Signed: withKey, refusal: "not valid"},
		"no key":                 {Policy: Policy{Key: []byte("text")}, Signed: withKey, refusal: "not a public key"},
		"edited":                 {Policy: byKey, Signed: edited(withKey), refusal: "not valid"},
		"edited, the older form": {Policy: byKey, Signed: edited(legacy), refusal: "not valid"},
		"edited, with identity":  {Policy: byIdentity, Signed: edited(keyless), refusal: "not valid"},
		"a key, with no log":     {Policy: Policy{Key: own.pem(), IgnoreTlog: new(false), TrustedRoot: root}, Signed: withKey, refusal: "not valid"},
		"a key, for an identity": {Policy: byKey, Signed: keyless, refusal: "signed with a certificate"},
		"an identity, for a key": {Policy: byIdentity, Signed: withKey, refusal: "signed with a key"},
		"another identity":       {Policy: Policy{Identity: "other@example.com", Issuer: issuer, TrustedRoot: root}, Signed: keyless, refusal: "other@example.com"},
		"another issuer":         {Policy: Policy{Identity: identity, Issuer: "https://other", TrustedRoot: root}, Signed: keyless, refusal: "https://other"},
		"half an identity":       {Policy: Policy{Identity: identity, TrustedRoot: root}, Signed: keyless, refusal: "not fully named"},
		"no root":                {Policy: Policy{Identity: identity, Issuer: issuer}, Signed: keyless, refusal: "give --trusted-root"},
		"another root":           {Policy: Policy{Identity: identity, Issuer: issuer, TrustedRoot: unloggedRoot}, Signed: keyless, refusal: "not valid"},
		"not logged":             {Policy: Policy{Identity: identity, Issuer: issuer, TrustedRoot: unloggedRoot}, Signed: unlogged, refusal: "not valid"},
		"expired, with no time":  {Policy: Policy{Identity: identity, Issuer: issuer, TrustedRoot: unloggedRoot, IgnoreTlog: new(true)}, Signed: unlogged, refusal: "not valid"},
	} {
		t.Run(name, func(t *testing.T) {
			signer, err := test.Check(test.Signed)
			assert.Equal(t, test.signer, signer)
			if test.refusal == "" {
				assert.NoError(t, err)
			} else {
				assert.ErrorContains(t, err, test.refusal)
			}
		})
	}
}
