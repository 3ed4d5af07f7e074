package view

import (
	"io"
	"strings"

	"github.com/decklog/decklog/events"
)

// Story prints events as sentences, each operation's together under a heading.
type Story struct {
	w io.Writer
	// live prints each event at once, and repeats a heading where operations interleave.
	live bool
	// ledgers adds the ledger to each heading.
	ledgers bool

	// waiting holds the chapters from the first that is not complete.
	waiting []*chapter
	latest  map[thread]*chapter
	// current is the chapter that was printed last.
	current *chapter
}

// thread is one package in one ledger, whose operations come one after another.
type thread struct {
	ledger string
	key    events.Key
}

type chapter struct {
	operation string
	heading   string
	text      page
	complete  bool
}

// NewStory returns a story that has printed nothing.
func NewStory(w io.Writer, live, ledgers bool) *Story {
	return &Story{w: w, live: live, ledgers: ledgers, latest: map[thread]*chapter{}}
}

// Print prints an event, once all the operations that began before its own have ended.
func (s *Story) Print(e events.Event) error {
	c := s.chapterOf(e)
	// A line of recorded text must not pass for an event.
	c.text.linef("%6d  %s  %s", e.Seq, clock(e.Time), strings.ReplaceAll(Sentence(e), "\n", "\n"+indent))
	for _, detail := range particulars(e) {
		c.text.linef("%s%s", indent, strings.ReplaceAll(detail, "\n", " "))
	}
	if s.live {
		return s.print(c)
	}
	c.complete = e.Type == events.TypeSecretProjected || e.Package == ""
	return s.drain(false)
}

var indent = strings.Repeat(" ", len("123456  2006-01-02 15:04:05    "))

func (s *Story) chapterOf(e events.Event) *chapter {
	t := thread{e.Ledger, e.Key}
	// The projection that ends an operation reads best as part of it.
	if c := s.latest[t]; c != nil && !c.complete && (c.operation == e.Operation || e.Type == events.TypeSecretProjected) {
		return c
	} else if c != nil {
		c.complete = true
	}

	c := &chapter{operation: e.Operation, heading: Label(e.Package, e.Override) + ", operation " + e.Operation}
	if e.Package == "" {
		c.heading = "The ledger, by " + e.Actor.String()
	} else if e.Operation == "" {
		c.heading = Label(e.Package, e.Override) + ", by " + e.Actor.String()
	}
	if s.ledgers {
		c.heading += ", in ledger " + e.Ledger
	}
	if s.latest[t] = c; !s.live {
		s.waiting = append(s.waiting, c)
	}
	return c
}

func (s *Story) drain(all bool) error {
	for len(s.waiting) > 0 && (all || s.waiting[0].complete) {
		c := s.waiting[0]
		s.waiting = s.waiting[1:]
		if err := s.print(c); err != nil {
			return err
		}
	}
	return nil
}

func (s *Story) print(c *chapter) error {
	var out page
	if s.current != nil && s.current != c {
		out.linef("")
	}
	if s.current != c {
		out.linef("%s", c.heading)
	}
	out.WriteString(c.text.String())
	s.current = c
	c.text.Reset()
	return out.printTo(s.w)
}

// Close prints the operations that have not ended.
func (s *Story) Close() error {
	if err := s.drain(true); err != nil || s.current != nil {
		return err
	}
	return Line(s.w, "No events.")
}

// particulars lists what an auditor wants to know of an operation's start, beyond its sentence.
func particulars(e events.Event) (lines []string) {
	add := func(words, value string) {
		if value != "" {
			lines = append(lines, words+value)
		}
	}
	origin, _ := originIn(e)
	add("as the Kubernetes user ", origin.KubernetesUser)
	add("in the CI run ", origin.CIRun)
	if e.Type == events.TypeOperationStarted {
		payload, _ := e.Payload()
		started, _ := payload.(events.OperationStarted)
		add("in the cluster at ", started.Target.Server)
		add("from the source ", started.Source)
	}
	return lines
}
