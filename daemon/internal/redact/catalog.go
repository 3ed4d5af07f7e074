package redact

import "strings"

// class says why a text is masked. Each is a bit, as one text may be in several.
type class uint8

const (
	// secret is a text that the redactor was told is one.
	secret class = 1 << iota
	// sensitiveValue is a value whose key suggests a secret, and ordinaryValue any other.
	sensitiveValue
	ordinaryValue
	// verbatim marks, among the forms of a secret or a sensitive value, the text as it was told.
	verbatim

	// The texts that are sensitive are masked even if they are short or in pieces.
	sensitive = secret | sensitiveValue
	anyText   = sensitive | ordinaryValue
)

// catalog holds texts to mask. It works out their forms only when their class is searched for, which
// for ordinary values, by far the most, takes a message from outside. Its zero value is empty.
type catalog struct {
	// added holds the classes in which each text has been added, which is done many times over.
	added map[string]class
	// pending holds the texts whose forms are yet to be worked out, and pendingClasses its keys.
	pending        map[class][]string
	pendingClasses class
	// forms holds each spelling of each text, unfolded.
	forms index
	// secretPasswords and valuePasswords hold, in lower case, the texts of which even a piece is masked.
	secretPasswords, valuePasswords corpus
}

// add takes a text of one class.
func (c *catalog) add(text string, in class) {
	if len(text) < leastOf(in) || c.added[text]&in != 0 {
		return
	}
	if c.added == nil {
		c.added = map[string]class{}
		c.pending = map[class][]string{}
	}
	c.added[text] |= in
	c.pending[in] = append(c.pending[in], text)
	c.pendingClasses |= in
}

// leastOf returns the length from which the texts of a class are masked.
func leastOf(in class) int {
	if in == ordinaryValue {
		return minValue
	}
	return minSecret
}

// prepare works out the pending texts of some classes.
func (c *catalog) prepare(wanted class) {
	if c.pendingClasses&wanted == 0 {
		return
	}
	for in, texts := range c.pending {
		if in&wanted != 0 {
			for _, text := range texts {
				c.learn(text, in)
			}
			delete(c.pending, in)
		}
	}
	c.pendingClasses &^= wanted
}

func (c *catalog) learn(text string, in class) {
	all := forms(text, leastOf(in))
	for _, form := range all {
		c.forms.add(unfold(form), in)
	}
	if in == ordinaryValue || all == nil {
		return
	}
	c.forms.add(text, verbatim)
	if len(text) > maxPassword {
		return
	}
	passwords := &c.valuePasswords
	if in == secret {
		passwords = &c.secretPasswords
	}
	for _, form := range escaped(text) {
		passwords.add(strings.ToLower(form))
	}
}

// find visits the places of the forms of some classes in an unfolded text, each with those of the classes that it is in.
func (c *catalog) find(flat string, wanted class, visit func(span, class)) {
	c.prepare(wanted)
	c.forms.find(flat, wanted, visit)
}

// findVerbatim returns the sensitive texts that stand in a text just as they were added.
func (c *catalog) findVerbatim(text string) (found []string) {
	c.prepare(sensitive)
	c.forms.find(text, verbatim, func(s span, _ class) { found = append(found, text[s.from:s.to]) })
	return found
}

// hasPasswords reports whether any text of some classes is masked in pieces.
func (c *catalog) hasPasswords(wanted class) bool {
	c.prepare(wanted)
	return !c.secretPasswords.isEmpty() || wanted&sensitiveValue != 0 && !c.valuePasswords.isEmpty()
}

// hasPiece reports whether a text is a piece of a password of some classes, which include the secrets.
func (c *catalog) hasPiece(text string, wanted class) bool {
	c.prepare(wanted)
	text = strings.ToLower(text)
	return c.secretPasswords.hasPart(text) || wanted&sensitiveValue != 0 && c.valuePasswords.hasPart(text)
}
