package guarantee

import (
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/decklog/decklog/cli/internal/sandbox"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/projector"
	"github.com/decklog/decklog/projector/secret"
)

func (c *checker) checkProjections() {
	if errors.Is(c.Damage, ledger.ErrDerived) {
		c.report(ProjectionsDisposable, "%v", c.Damage)
	}
	for _, p := range c.packages {
		// A cluster that is reached at two addresses has each package under two keys.
		hasNewerKey := slices.ContainsFunc(c.packages, func(other *projector.Package) bool {
			return other.Head.Seq > p.Head.Seq && other.Key.StateNamespace == p.Key.StateNamespace && other.Key.Slug() == p.Key.Slug()
		})
		if !p.Open() && !c.projectionAbandoned(p) && !hasNewerKey {
			c.checkSecretOf(p)
		}
	}
	for i, w := range c.Writes {
		if c.own(w) && isPackageSecret(w.Subject) {
			c.checkOverwrite(w, c.Writes[:i])
		}
	}
}

// projectionAbandoned reports whether the user abandoned the write of a package's secret.
func (c *checker) projectionAbandoned(p *projector.Package) bool {
	return slices.ContainsFunc(c.Events, func(e events.Event) bool {
		return e.Key == p.Key && e.Seq > p.Head.Seq && e.Type == events.TypeProjectionAbandoned
	})
}

// checkSecretOf compares the secret with a fresh fold, if this ledger was the last to write it.
func (c *checker) checkSecretOf(p *projector.Package) {
	subject := sandbox.Subject{Resource: corev1.SchemeGroupVersion.WithResource("secrets"), Namespace: p.Key.StateNamespace, Name: secret.Name(p.Key)}
	i := slices.IndexFunc(c.Secrets, func(s corev1.Secret) bool { return s.Namespace == subject.Namespace && s.Name == subject.Name })
	last, _ := latest(c.Writes, subject, anyWrite)
	whole := *p
	whole.Definition = c.unsealed(p.Definition)
	var current *corev1.Secret
	if i >= 0 {
		current = &c.Secrets[i]
	}
	switch want, _, err := secret.EncodeOver(&whole, current); {
	case p.Unprojected:
		c.report(ProjectionsDisposable, "the end of operation %s has not reached %s", p.Operation.ID, subject)
	case !c.own(last):
	case i < 0 && p.Live() && last.Verb == "delete":
		c.report(ProjectionsDisposable, "%s was deleted while its package is %s", subject, p.Phase)
	case i < 0:
	case !p.Live() || err != nil || secret.Fingerprint(want) != secret.Fingerprint(current):
		c.report(ProjectionsDisposable, "%s is not what the events fold to", subject)
	}
}

// checkOverwrite makes sure that a write to a package secret builds on what another writer left there.
func (c *checker) checkOverwrite(w sandbox.Write, earlier []sandbox.Write) {
	last, written := latest(earlier, w.Subject, anyWrite)
	if !written || c.own(last) {
		return
	}
	since := slices.DeleteFunc(slices.Clone(c.Events), func(e events.Event) bool {
		return e.Time.Before(last.Time) || e.Time.After(w.Time) || secret.Name(e.Key) != w.Name
	})
	if last.Verb == "delete" {
		if byDecklog(last) && !slices.ContainsFunc(since, func(e events.Event) bool { return e.Type == events.TypeOperationStarted }) {
			c.report(ProjectionsDisposable, "%s was brought back after another ledger had removed its package", w.Subject)
		}
		return
	}
	theirs, ours := sentSecret(last), sentSecret(w)
	if sentRecord(last) == nil || ours != nil && secret.SameRecord(theirs, ours) || c.hasHeadOf(sentRecord(last)) {
		return
	}
	if before, ok := latest(earlier, w.Subject, c.own); ok && sentSecret(before) != nil && secret.SameRecord(theirs, sentSecret(before)) {
		return // they changed nothing of the record
	}
	for _, adopted := range payloads[events.RecordAdopted](since) {
		// The request that creates a secret lacks the UID that its fingerprint covers.
		record := sentRecord(last)
		alike := adopted.Writer == record.Writer() && adopted.Predecessor == record.Predecessor && adopted.Record.Generation == record.Package.Generation
		// A write can land although its sender was killed before the answer, and the audit log then has it as failed.
		later := adopted.Writer == record.Writer() && adopted.Predecessor.Head.Seq > record.Predecessor.Head.Seq
		if record.IsAdopted(adopted.Fingerprint) || theirs.UID == "" && alike || later {
			return
		}
	}
	c.report(ProjectionsDisposable, "%s was overwritten without taking in what %s had written", w.Subject, sentRecord(last).Writer())
}
