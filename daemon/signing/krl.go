package signing

import (
	"bytes"
	"errors"
	"fmt"
	"math/big"
	"slices"

	"golang.org/x/crypto/ssh"
)

// This file reads the format that OpenSSH describes in PROTOCOL.krl.
const (
	krlMagic  = "SSHKRL\n\x00"
	krlFormat = 1
)

// The types of a list's sections, and of the subsections in one of certificates.
const (
	sectionCertificates = 1
	sectionKeys         = 2
	sectionSHA1         = 3
	sectionSHA256       = 5
	sectionExtension    = 255

	subsectionSerials   = 0x20
	subsectionRange     = 0x21
	subsectionBitmap    = 0x22
	subsectionKeyIDs    = 0x23
	subsectionExtension = 0x39
)

var errCut = errors.New("it is cut short or damaged")

// addKRL adds what a list revokes, given all that follows its magic number.
func (r *Revoked) addKRL(list []byte) error {
	var header struct {
		Format               uint32
		Version, Date, Flags uint64
		Reserved, Comment    string
		Sections             []byte `ssh:"rest"`
	}
	if err := decode(list, &header); err != nil {
		return err
	}
	if header.Format != krlFormat {
		return fmt.Errorf("it has format %d, and not %d", header.Format, krlFormat)
	}
	return eachSection(header.Sections, r.addSection)
}

func (r *Revoked) addSection(kind byte, data []byte) error {
	switch kind {
	case sectionCertificates:
		return r.addCertificates(data)
	case sectionKeys, sectionSHA1, sectionSHA256:
		keys, err := decodeAll[string](data)
		for _, key := range keys {
			r.keys[key] = true
		}
		return err
	case sectionExtension:
		return skipExtension(data)
	}
	return fmt.Errorf("it has a section of the unsupported type %d", kind)
}

func (r *Revoked) addCertificates(data []byte) error {
	var section struct {
		// Authority is empty for all authorities.
		Authority, Reserved []byte
		Subsections         []byte `ssh:"rest"`
	}
	if err := decode(data, &section); err != nil {
		return err
	}
	return eachSection(section.Subsections, func(kind byte, data []byte) error {
		if kind == subsectionExtension {
			return skipExtension(data)
		}
		revokes, err := parseSubsection(kind, data)
		r.certificates = append(r.certificates, func(c *ssh.Certificate) bool {
			issued := len(section.Authority) == 0 || bytes.Equal(section.Authority, c.SignatureKey.Marshal())
			return issued && revokes(c)
		})
		return err
	})
}

// parseSubsection returns the test for the certificates that a subsection revokes.
func parseSubsection(kind byte, data []byte) (revokes func(*ssh.Certificate) bool, _ error) {
	switch kind {
	case subsectionKeyIDs:
		ids, err := decodeAll[string](data)
		return func(c *ssh.Certificate) bool { return slices.Contains(ids, c.KeyId) }, err
	case subsectionSerials:
		serials, err := decodeAll[uint64](data)
		return func(c *ssh.Certificate) bool { return slices.Contains(serials, c.Serial) }, err
	case subsectionRange:
		var serials struct{ First, Last uint64 }
		return func(c *ssh.Certificate) bool { return serials.First <= c.Serial && c.Serial <= serials.Last }, decode(data, &serials)
	case subsectionBitmap:
		var serials struct {
			First uint64
			Bits  *big.Int
		}
		return func(c *ssh.Certificate) bool {
			bit := c.Serial - serials.First
			return c.Serial >= serials.First && bit < uint64(serials.Bits.BitLen()) && serials.Bits.Bit(int(bit)) == 1
		}, decode(data, &serials)
	}
	return nil, fmt.Errorf("it has a subsection of the unsupported type %d", kind)
}

// skipExtension fails for an extension that a reader has to know.
func skipExtension(data []byte) error {
	var extension struct {
		Name     string
		Critical bool
		Content  []byte
	}
	if err := decode(data, &extension); err != nil || !extension.Critical {
		return err
	}
	return fmt.Errorf("it has the unsupported extension %q", extension.Name)
}

// eachSection visits a run of sections or subsections, until there is an error.
func eachSection(run []byte, visit func(kind byte, data []byte) error) error {
	for len(run) > 0 {
		var section struct {
			Kind byte
			Data []byte
			Rest []byte `ssh:"rest"`
		}
		if err := decode(run, &section); err != nil {
			return err
		}
		if err := visit(section.Kind, section.Data); err != nil {
			return err
		}
		run = section.Rest
	}
	return nil
}

// decodeAll reads a run of values.
func decodeAll[T string | uint64](run []byte) (values []T, _ error) {
	for len(run) > 0 {
		var first struct {
			Value T
			Rest  []byte `ssh:"rest"`
		}
		if err := decode(run, &first); err != nil {
			return nil, err
		}
		values = append(values, first.Value)
		run = first.Rest
	}
	return values, nil
}

// decode fills a struct from SSH's wire format. The library's errors would speak of network messages.
func decode[T any](data []byte, into *T) error {
	if ssh.Unmarshal(data, into) != nil {
		return errCut
	}
	return nil
}
