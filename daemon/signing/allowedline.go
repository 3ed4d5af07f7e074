package signing

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
)

// allowedSigner is one line of a file of allowed signers.
type allowedSigner struct {
	principals, namespaces patternList
	key                    ssh.PublicKey
	// authority is set if the key signs the certificates of those who are allowed.
	authority bool
	// after and before are zero where there is no limit.
	after, before time.Time
}

var (
	// principalsField ends at a blank, or else with the first quoted text.
	principalsField = regexp.MustCompile(`^([^ \t\r"]*)(?:"([^"]*)"|[ \t\r])[ \t\r]*(.*)$`)
	// optionsField ends at the first blank outside quotes.
	optionsField = regexp.MustCompile(`^((?:[^ \t"]|` + quoted + `)+)[ \t]+(.*)$`)
	// firstOption has a name, which may be empty, and may have a value.
	firstOption = regexp.MustCompile(`^([\w-]*)(?:=(` + quoted + `))?(?:,(.+))?$`)

	errLine = errors.New("a line has a name, any options and then a public key, as in: ci@example.com ssh-ed25519 AAAA")
)

// quoted matches a text in quotes, in which a backslash escapes a quote and nothing else.
const quoted = `"(?:[^"\\]|\\+[^\\])*"`

func parseSigner(line string) (s allowedSigner, err error) {
	fields := principalsField.FindStringSubmatch(line)
	if fields == nil {
		return s, errLine
	}
	s.principals, s.namespaces = patternList(fields[1]+fields[2]), "*"
	if s.key, err = parseKey(fields[3]); err == nil {
		return s, nil
	}
	fields = optionsField.FindStringSubmatch(fields[3])
	if fields == nil {
		return s, errLine
	}
	if s.key, err = parseKey(fields[2]); err != nil {
		return s, errLine
	}
	err = s.setOptions(fields[1])
	return s, err
}

func (s *allowedSigner) setOptions(options string) (err error) {
	given := map[string]bool{}
	for options != "" {
		option := firstOption.FindStringSubmatch(options)
		if option == nil {
			return fmt.Errorf(`cannot read the options %s; write them as in: cert-authority,namespaces="decklog"`, options)
		}
		name, hasValue := strings.ToLower(option[1]), option[2] != ""
		value := strings.ReplaceAll(strings.TrimPrefix(strings.TrimSuffix(option[2], `"`), `"`), `\"`, `"`)
		switch {
		case name == "" && !hasValue:
		case name == "cert-authority" && !hasValue:
			s.authority = true
		case hasValue && given[name]:
			err = fmt.Errorf("the option %s is given twice", name)
		case name == "namespaces" && hasValue:
			s.namespaces = patternList(value)
		case name == "valid-after" && hasValue:
			s.after, err = parseTime(value)
		case name == "valid-before" && hasValue:
			s.before, err = parseTime(value)
		default:
			err = fmt.Errorf(`the option %q is none of cert-authority, namespaces="...", valid-after="..." and valid-before="..."`, name)
		}
		if err != nil {
			return err
		}
		given[name] = true
		options = option[3]
	}
	if !s.before.IsZero() && !s.before.After(s.after) {
		return errors.New("valid-before is no later than valid-after")
	}
	return nil
}

var timeFields = regexp.MustCompile(`^(\d{4})(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(?:([01]\d|2[0-3])([0-5]\d)([0-5]\d|6[01])?)?((?i)Z|UTC)?$`)

// parseTime reads a time as ssh-keygen does. A day that its month lacks runs into the next, and a local time knows no daylight saving.
func parseTime(text string) (time.Time, error) {
	fields := timeFields.FindStringSubmatch(text)
	if fields == nil {
		return time.Time{}, fmt.Errorf("%q is no time; write YYYYMMDD or YYYYMMDDHHMM[SS], and then Z for UTC", text)
	}
	number := func(i int) int {
		n, _ := strconv.Atoi(fields[i]) // a field that is left out is zero
		return n
	}
	parsed := time.Date(number(1), time.Month(number(2)), number(3), number(4), number(5), number(6), 0, time.UTC)
	if fields[7] == "" {
		parsed = parsed.Add(-standardOffset(parsed.Local()))
	}
	if parsed.Unix() <= 0 {
		return time.Time{}, fmt.Errorf("%q is no later than the start of 1970", text)
	}
	return parsed, nil
}

// standardOffset returns how far a time's zone is ahead of UTC without daylight saving.
func standardOffset(t time.Time) time.Duration {
	if t.IsDST() {
		start, _ := t.ZoneBounds()
		t = start.Add(-time.Second)
	}
	_, seconds := t.Zone()
	return time.Duration(seconds) * time.Second
}
