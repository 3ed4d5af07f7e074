package flagset

import (
	"errors"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/daemon/load"
)

// signatureFlags are Zarf's flags for verifying a package's signature.
type signatureFlags struct {
	settings         load.Signature
	verify           verifyMode
	skip             bool
	key, trustedRoot string
	ignoreTlog       bool

	flags *pflag.FlagSet
}

func (f *signatureFlags) addFlags(flags *pflag.FlagSet) {
	s := &f.settings
	f.flags = flags
	flags.VarPF(&f.verify, "verify", "", "`when` to verify the package's signature: always (as the bare flag does), never, or if-possible, which verifies if you give a key or an identity (default if-possible)").NoOptDefVal = "always"
	flags.BoolVar(&f.skip, "skip-signature-validation", false, "the same as --verify=never")
	flags.StringVarP(&f.key, "key", "k", "", "the `file`, or env://NAME, of the public key that must have signed the package")
	flags.StringVar(&s.Identity, "certificate-identity", "", "the `identity` whose certificate must have signed the package")
	flags.StringVar(&s.IdentityRegexp, "certificate-identity-regexp", "", "a `regexp` to match in place of --certificate-identity")
	flags.StringVar(&s.Issuer, "certificate-oidc-issuer", "", "the `URL` of the issuer of that identity")
	flags.StringVar(&s.IssuerRegexp, "certificate-oidc-issuer-regexp", "", "a `regexp` to match in place of --certificate-oidc-issuer")
	flags.StringVar(&f.trustedRoot, "trusted-root", "", "the `file` of Sigstore's authorities and logs, which a certificate needs")
	flags.BoolVar(&f.ignoreTlog, "insecure-ignore-tlog", false, "do not require proof that the signature is in a transparency log (default true with --key)")
	flags.BoolVar(&s.UseSignedTimestamps, "use-signed-timestamps", false, "require a signed timestamp")
}

// read returns the settings, with the content of the files that the flags name.
func (f *signatureFlags) read() (s load.Signature, err error) {
	s = f.settings
	s.Verify = string(f.verify)
	if f.skip && f.verify == "always" {
		return s, app.Usagef("--skip-signature-validation contradicts --verify; keep one of the two")
	} else if f.skip {
		s.Verify = "never"
	}
	if f.flags.Changed("insecure-ignore-tlog") {
		s.IgnoreTlog = &f.ignoreTlog
	}
	// An unset variable in a script must not turn the check off.
	for _, name := range strings.Fields("key certificate-identity certificate-identity-regexp certificate-oidc-issuer certificate-oidc-issuer-regexp") {
		if flag := f.flags.Lookup(name); flag.Changed && flag.Value.String() == "" {
			return s, app.Usagef("--%s is empty; give it a value, or leave it out", name)
		}
	}
	if s.Key, err = readTrusted(f.key); err != nil {
		return s, app.Usagef("--key: %w", err)
	}
	if s.TrustedRoot, err = readTrusted(f.trustedRoot); err != nil {
		return s, app.Usagef("--trusted-root: %w", err)
	}
	return s, nil
}

// readTrusted returns the text of a file or of env://NAME, which may not be empty, or nil for no name.
func readTrusted(name string) (text []byte, err error) {
	if name == "" {
		return nil, nil
	} else if variable, ok := strings.CutPrefix(name, "env://"); ok {
		text = []byte(os.Getenv(variable))
	} else if text, err = readUserText(name); err != nil {
		return nil, err
	}
	if len(text) == 0 {
		return nil, errors.New(name + " is empty")
	}
	return text, nil
}

// readUserText reads a file as UTF-8, however it was saved.
func readUserText(file string) ([]byte, error) {
	text, err := os.ReadFile(file)
	if err == nil {
		text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	}
	return text, err
}

// verifyMode is the value of --verify, which was once a boolean.
type verifyMode string

func (v *verifyMode) String() string { return string(*v) }
func (*verifyMode) Type() string     { return "string" }

func (v *verifyMode) Set(text string) error {
	switch always, err := strconv.ParseBool(text); {
	case err == nil && always:
		*v = "always"
	case err == nil:
		*v = "if-possible"
	case text == "always", text == "if-possible", text == "never":
		*v = verifyMode(text)
	default:
		return errors.New("use always, if-possible or never")
	}
	return nil
}
