package load

import (
	"context"
	"strings"

	"github.com/decklog/decklog/daemon/internal/source"
	"github.com/decklog/decklog/daemon/internal/source/bundle"
	"github.com/decklog/decklog/daemon/internal/source/signature"
	"github.com/decklog/decklog/daemon/scope"
	"github.com/decklog/decklog/daemon/spec"
)

// Load loads a member of a bundle that has been checked, with what those before it have exported.
// The caller must call the package's Close once it has been deployed.
func (b *Bundle) Load(ctx context.Context, m *Member) (*spec.Package, error) {
	member, opts, err := b.resolve(m)
	if err != nil {
		return result(ctx, nil, err)
	}
	pkg, err := source.LoadMember(ctx, member, opts)
	if err == nil {
		pkg.Scope.Hidden = b.definition.Packages[m.index].Secrets(b.variables(m), b.dir())
	}
	return result(ctx, pkg, err)
}

// Export takes a member's exports from the variables in the result of its deploy. It returns the names that have no value.
func (b *Bundle) Export(m *Member, variables map[string]scope.Variable) (unset []string) {
	b.exported[m.index] = bundle.Variables{}
	for _, export := range b.definition.Packages[m.index].Exports {
		name := strings.ToUpper(export.Name)
		variable, set := variables[name]
		if !set {
			unset = append(unset, name)
			continue
		}
		value := bundle.Text(variable.Value)
		value.Sensitive, value.Omitted = variable.Sensitive, variable.Omitted
		b.exported[m.index][name] = value
	}
	return unset
}

func (b *Bundle) variables(m *Member) bundle.Variables {
	return b.definition.Variables(m.index, b.exported, b.given)
}

// resolve returns a member as the bundle makes it, with the variables that are known so far.
func (b *Bundle) resolve(m *Member) (source.Member, Options, error) {
	p, variables := b.definition.Packages[m.index], b.variables(m)
	member := source.Member{
		Name: m.Name, Bundle: b.Bundle, Source: b.content.Name + "/" + m.Name, Blobs: b.content.Blobs, Manifest: m.manifest, Signer: b.content.Signer,
	}
	// The bundle, and not the caller, chooses a member's components, namespace, signer and values.
	opts := b.opts
	opts.Components = p.OptionalComponents
	opts.Namespace = p.Namespace
	opts.Signature = b.signatureOf(p)
	opts.Architecture = ""
	opts.ValuesFiles, opts.SetValues = nil, nil
	opts.Shared = Shared{}
	opts.Variables = map[string]string{}
	for name, value := range variables {
		opts.Variables[name] = value.String()
		if value.Sensitive {
			member.Sensitive = append(member.Sensitive, name)
		}
		if value.Omitted {
			member.Omitted = append(member.Omitted, name)
		}
	}
	var err error
	member.Overrides, err = p.Resolve(variables, b.dir())
	return member, opts, err
}

// signatureOf returns who must have signed a package.
func (b *Bundle) signatureOf(p bundle.Package) signature.Policy {
	keyless := p.KeylessVerification
	policy := signature.Policy{
		Verify: b.opts.Signature.Verify, Key: []byte(p.PublicKey),
		Identity: keyless.CertificateIdentity, IdentityRegexp: keyless.CertificateIdentityRegexp,
		Issuer: keyless.CertificateOIDCIssuer, IssuerRegexp: keyless.CertificateOIDCIssuerRegexp,
		TrustedRoot: []byte(keyless.TrustedRoot), IgnoreTlog: keyless.InsecureIgnoreTlog, UseSignedTimestamps: keyless.UseSignedTimestamps,
	}
	if len(b.opts.Signature.TrustedRoot) > 0 {
		policy.TrustedRoot = b.opts.Signature.TrustedRoot
	}
	if policy.Verify == signature.Always {
		policy.Verify = signature.IfPossible // the bundle's signature covers its digest
	}
	return policy
}
