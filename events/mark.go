package events

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Mark identifies one event of a ledger, so that it can be stored elsewhere and
// compared later. The hash covers all the events before it too.
type Mark struct {
	Ledger string `json:"ledger"`
	Head   Head   `json:"head"`
}

// Mark returns the mark of a sealed event.
func (e Event) Mark() Mark { return Mark{Ledger: e.Ledger, Head: e.Head()} }

func (m Mark) String() string { return fmt.Sprintf("%s:%d:%s", m.Ledger, m.Head.Seq, m.Head.Hash) }

var markText = regexp.MustCompile(`^(?:(?:([a-z0-9]+):)?(\d+):)?([0-9a-f]{64})$`)

// ParseMark reads LEDGER:SEQ:HASH, SEQ:HASH or HASH. What is left out stays zero.
func ParseMark(text string) (Mark, error) {
	parts := markText.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if parts == nil {
		return Mark{}, errors.New("a head is LEDGER:SEQ:HASH, SEQ:HASH or HASH, with a hash of 64 hex digits")
	}
	m := Mark{Ledger: parts[1], Head: Head{Hash: parts[3]}}
	if parts[2] == "" {
		return m, nil
	}
	var err error
	m.Head.Seq, err = strconv.ParseUint(parts[2], 10, 64)
	return m, err
}

// HeadSigned vouches for an earlier event of the ledger, and so for all before that. It is about no package.
type HeadSigned struct {
	Mark Mark `json:"mark"`
	// Key is the fingerprint of the signer's key, as ssh-keygen -l prints it.
	Key string `json:"key"`
	// Signature is in OpenSSH's format.
	Signature string `json:"signature"`
}

// Message returns what the signature is of.
func (s HeadSigned) Message() []byte { return []byte(s.Mark.String() + "\n") }

// Type implements [Payload].
func (HeadSigned) Type() Type { return TypeHeadSigned }

// LedgerRestored is the first event of a ledger that continues another. The
// events before it are its parent's, unchanged. It is about no package.
type LedgerRestored struct {
	Parent Mark `json:"parent"`
	// From says where the parent's events were read.
	From string `json:"from"`
}

// Type implements [Payload].
func (LedgerRestored) Type() Type { return TypeLedgerRestored }

// Parent returns the mark of the ledger that the event continues, if it is a [LedgerRestored] or stands in for one.
func (e Event) Parent() (Mark, bool) {
	if w, ok := e.Withheld(); ok {
		return w.Parent, w.Parent.Ledger != ""
	}
	if e.Type != TypeLedgerRestored {
		return Mark{}, false
	}
	payload, err := e.Payload()
	restored, _ := payload.(LedgerRestored)
	return restored.Parent, err == nil
}
