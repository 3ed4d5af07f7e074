package guarantee

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/decklog/decklog/events"
)

// minSecretLength is the length below which a secret could be found by chance.
const minSecretLength = 8

// secretInText finds the secrets that a definition's JSON gives away by their names. It
// shares nothing with the product's masking, so that a gap in that shows here.
var secretInText = func() []*regexp.Regexp {
	const name, value = `\w*(?:PASSWORD|TOKEN|SECRET|LICENSE_KEY|API_KEY)`, `([^"\\\s'$#{][^"\\\s']*)`
	return []*regexp.Regexp{
		regexp.MustCompile(`"` + name + `=` + value),
		regexp.MustCompile(`"name":"` + name + `"[^{}]*"(?:value|default)":"` + value),
		regexp.MustCompile(`"default":"` + value + `"[^{}]*"name":"` + name + `"`),
		regexp.MustCompile(`Bearer ` + value),
	}
}()

func (c *checker) checkSecrets() {
	sensitive := c.sensitive()
	for _, text := range slices.Concat(sensitive, c.inDefinitions()) {
		for _, form := range encodings(text) {
			for _, e := range c.Events {
				if bytes.Contains(e.Bytes(), form) {
					c.report(NoSecrets, "event %d (%s) holds the secret %q", e.Seq, e.Type, form)
				}
			}
		}
	}
	for _, text := range sensitive {
		for _, form := range encodings(text) {
			for _, s := range c.Secrets {
				for key, data := range s.Data {
					if bytes.Contains(data, form) {
						c.report(NoSecrets, "the package secret %s holds the secret %q under %s", s.Name, form, key)
					}
				}
			}
		}
	}
	for e, f := range payloads[events.StepFinished](c.Events) {
		// What a released version recorded, in a cluster that is long gone, cannot be changed.
		o := c.operations[e.Operation]
		elsewhere := o != nil && o.Target.UID != "" && o.Target.UID != c.Cluster
		if f.Outcome == events.Succeeded && f.Output != "" && !elsewhere {
			c.report(NoSecrets, "event %d holds the output of %s, which succeeded", e.Seq, f.ID)
		}
	}
	for _, d := range c.definitions() {
		if len(d.Secrets) > 0 || slices.ContainsFunc(d.Components, listsValues) {
			c.report(NoSecrets, "a definition on record lists its secrets or a deploy's values unsealed")
		}
	}
}

func listsValues(c events.ComponentDefinition) bool {
	return len(c.Secrets) > 0 || c.Removal != nil && len(c.Removal.Variables)+len(c.Removal.Values) > 0
}

// definitions lists those in the events.
func (c *checker) definitions() (all []events.Definition) {
	for _, recorded := range payloads[events.DefinitionRecorded](c.Events) {
		all = append(all, recorded.Definition)
	}
	for _, adopted := range payloads[events.GenerationsAdopted](c.Events) {
		for _, g := range adopted.Generations {
			all = append(all, g.Definition)
		}
	}
	return all
}

// inDefinitions lists the secrets of the definitions on record, which the package secret may hold and no event.
func (c *checker) inDefinitions() (secrets []string) {
	for _, d := range c.definitions() {
		d = c.unsealed(d)
		secrets = append(secrets, d.Secrets...)
		for _, component := range d.Components {
			secrets = append(secrets, component.Secrets...)
		}
		text, _ := json.Marshal(d) // it was decoded from JSON
		for _, pattern := range secretInText {
			for _, match := range pattern.FindAllSubmatch(text, -1) {
				secrets = append(secrets, string(match[1]))
			}
		}
	}
	slices.Sort(secrets)
	return slices.DeleteFunc(slices.Compact(secrets), func(text string) bool {
		return len(text) < minSecretLength || strings.Contains(text, events.Mask)
	})
}

func (c *checker) unsealed(d events.Definition) events.Definition {
	if c.Unseal == nil {
		return d
	}
	return c.Unseal(d)
}

// encodings returns a secret as it is, in JSON, in base64 and, if it is a number, as a float.
func encodings(text string) [][]byte {
	inJSON, _ := json.Marshal(text) // a string always encodes
	all := [][]byte{[]byte(text), inJSON[1 : len(inJSON)-1], base64.RawStdEncoding.AppendEncode(nil, []byte(text))}
	if number, err := strconv.ParseFloat(text, 64); err == nil && len(fmt.Sprint(number)) >= minSecretLength {
		all = append(all, fmt.Append(nil, number))
	}
	return slices.CompactFunc(all, bytes.Equal)
}

func (c *checker) sensitive() []string {
	all := slices.Clone(c.Sensitive)
	for _, w := range c.Writes {
		_, isRecord := recordOf(w.Subject)
		if sent := sentSecret(w); sent != nil && c.own(w) && !isRecord && !isPackageSecret(w.Subject) {
			all = slices.AppendSeq(all, maps.Values(sent.StringData))
			for _, data := range sent.Data {
				all = append(all, string(data))
			}
		}
	}
	slices.Sort(all)
	return slices.DeleteFunc(slices.Compact(all), func(text string) bool { return len(text) < minSecretLength })
}
