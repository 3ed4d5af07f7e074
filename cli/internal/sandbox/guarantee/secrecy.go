package guarantee

import (
	"bytes"
	"encoding/base64"
	"maps"
	"slices"
)

// shortest is the length below which a secret could be found by chance.
const shortest = 8

func (c *checker) checkSecrets() {
	for _, text := range c.sensitive() {
		for _, form := range []string{text, base64.RawStdEncoding.EncodeToString([]byte(text))} {
			for _, e := range c.Events {
				if bytes.Contains(e.Bytes(), []byte(form)) {
					c.broke(NoSecrets, "event %d (%s) holds the secret %q", e.Seq, e.Type, form)
				}
			}
		}
	}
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
	return slices.DeleteFunc(slices.Compact(all), func(text string) bool { return len(text) < shortest })
}
