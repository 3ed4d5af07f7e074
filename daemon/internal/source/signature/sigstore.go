package signature

import (
	"bytes"
	"crypto"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"time"

	"github.com/sigstore/sigstore-go/pkg/bundle"
	"github.com/sigstore/sigstore-go/pkg/root"
	"github.com/sigstore/sigstore-go/pkg/verify"
	"github.com/sigstore/sigstore/pkg/cryptoutils"
	"github.com/sigstore/sigstore/pkg/signature"
)

const mismatchAdvice = "it was changed after signing, or somebody else has signed it"

func (p Policy) checkKey(s Signed) (signer string, err error) {
	key, err := cryptoutils.UnmarshalPEMToPublicKey(p.Key)
	if err != nil {
		return "", errors.New("the key is not a public key in PEM; give the cosign.pub of its publisher")
	}
	der, err := cryptoutils.MarshalPublicKeyToDER(key)
	if err != nil {
		return "", err
	}
	verifier, err := signature.LoadVerifier(key, crypto.SHA256)
	if err != nil {
		return "", fmt.Errorf("the key cannot be used: %w", err)
	}
	signer = fmt.Sprintf("the key sha256:%x", sha256.Sum256(der))

	switch ignoreTlog := p.IgnoreTlog == nil || *p.IgnoreTlog; {
	case len(s.Bundle) > 0:
		trusted := root.NewTrustedPublicKeyMaterial(func(string) (root.TimeConstrainedVerifier, error) {
			return root.NewExpiringKey(verifier, time.Time{}, time.Time{}), nil
		})
		_, err = p.checkBundle(s, ignoreTlog, verify.WithKey(), trusted)
	case !ignoreTlog || p.UseSignedTimestamps:
		err = errors.New("its signature is of the older form, which has no log entry and no timestamp; have it signed again")
	default:
		raw := base64.NewDecoder(base64.StdEncoding, bytes.NewReader(bytes.TrimSpace(s.Legacy)))
		if err = verifier.VerifySignature(raw, bytes.NewReader(s.Content)); err != nil {
			err = fmt.Errorf("its signature is not valid (%w); %s", err, mismatchAdvice)
		}
	}
	if err != nil {
		return "", err
	}
	return signer, nil
}

func (p Policy) checkIdentity(s Signed) (signer string, err error) {
	identity, err := verify.NewShortCertificateIdentity(p.Issuer, p.IssuerRegexp, p.Identity, p.IdentityRegexp)
	if err != nil {
		return "", fmt.Errorf("the signer is not fully named (%w); give both --certificate-identity and --certificate-oidc-issuer, or their -regexp forms", err)
	}
	if len(s.Bundle) == 0 {
		return "", errors.New("its signature is of the older form, which has no certificate; give --key")
	}
	result, err := p.checkBundle(s, p.IgnoreTlog != nil && *p.IgnoreTlog, verify.WithCertificateIdentity(identity))
	if err != nil {
		return "", err
	}
	certificate := result.Signature.Certificate
	return fmt.Sprintf("%s (by %s)", certificate.SubjectAlternativeName, certificate.Issuer), nil
}

func (p Policy) checkBundle(s Signed, ignoreTlog bool, signer verify.PolicyOption, trusted ...root.TrustedMaterial) (*verify.VerificationResult, error) {
	var b bundle.Bundle
	if err := b.UnmarshalJSON(s.Bundle); err != nil {
		return nil, fmt.Errorf("its signature cannot be read (%w); get it again from its publisher", err)
	}
	if hasCertificate := b.GetVerificationMaterial().GetPublicKey() == nil; hasCertificate && !p.keyless() {
		return nil, errors.New("it is signed with a certificate; give --certificate-identity and --certificate-oidc-issuer in place of --key")
	} else if !hasCertificate && p.keyless() {
		return nil, errors.New("it is signed with a key; give --key in place of a certificate's identity")
	}

	if len(p.TrustedRoot) > 0 {
		authorities, err := root.NewTrustedRootFromJSON(p.TrustedRoot)
		if err != nil {
			return nil, fmt.Errorf("the trusted root cannot be read (%w); make one with `cosign trusted-root create`", err)
		}
		trusted = append(trusted, authorities)
	} else if p.keyless() || !ignoreTlog || p.UseSignedTimestamps {
		return nil, errors.New("verifying it needs Sigstore's authorities, and decklog has none built in; give --trusted-root")
	}
	verifier, err := verify.NewVerifier(root.TrustedMaterialCollection(trusted), p.evidence(&b, ignoreTlog)...)
	if err != nil {
		return nil, err
	}
	result, err := verifier.Verify(&b, verify.NewPolicy(verify.WithArtifact(bytes.NewReader(s.Content)), signer))
	if err != nil {
		return nil, fmt.Errorf("its signature is not valid (%w); %s", err, mismatchAdvice)
	}
	return result, nil
}

// evidence says what must vouch for a signature and for its time. A certificate lasts for
// minutes, so without a log or a timestamp only a new one passes.
func (p Policy) evidence(b *bundle.Bundle, ignoreTlog bool) (options []verify.VerifierOption) {
	timestamps, _ := b.Timestamps() // a bundle that has been read has its material
	if !ignoreTlog {
		options = append(options, verify.WithTransparencyLog(1))
	}
	switch {
	case p.UseSignedTimestamps, len(timestamps) > 0 && len(p.TrustedRoot) > 0:
		return append(options, verify.WithSignedTimestamps(1))
	case !p.keyless():
		return append(options, verify.WithNoObserverTimestamps())
	case ignoreTlog:
		return append(options, verify.WithCurrentTime())
	}
	return append(options, verify.WithIntegratedTimestamps(1))
}
