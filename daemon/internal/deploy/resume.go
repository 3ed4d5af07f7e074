package deploy

import (
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"slices"

	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/daemon/internal/reconcile"
	"github.com/decklog/decklog/daemon/internal/session"
	"github.com/decklog/decklog/daemon/internal/step"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

// stretchRounds slows down each guess at a source's secrets, for one who has the key too.
const stretchRounds = 100_000

// planResume makes the deploy one that can be resumed and, if the user asks, has it resume the package's last. It says what comes of that.
func (d *Prepared) planResume(s *session.Session) (err error) {
	start, earlier := &d.work.Plan.Start, d.basis.Resumable
	resume := step.Resume{}
	for _, planned := range start.Steps {
		if planned.Action != nil {
			for _, v := range planned.Action.SetVariables {
				resume.Outputs = append(resume.Outputs, v.Name)
			}
		}
	}
	if slices.ContainsFunc(start.Steps, func(s events.Step) bool { return s.Action != nil && !s.Cleanup }) {
		if start.Resumable, resume.Key, err = d.identify(s); err != nil {
			return err
		}
	}

	say := func(text string) { s.Caller.Notice(s.Key.Package + ": " + text) }
	switch own := start.Resumable; {
	case !d.opts.Resume:
	case earlier == nil || len(earlier.Actions) == 0:
		say("there is nothing to resume, as no unfinished deploy has an action that counts as done; deploying as usual")
	case own != nil && own.Key != earlier.Key:
		say("cannot tell whether the unfinished deploy had the same source, so no action is skipped; " +
			"both need the same " + home.DigestKeyVariable + ", or else the right to get the namespace default, or the same ServiceAccount")
	case own == nil || own.Source != earlier.Source:
		say("the unfinished deploy had another source, or other components, variables or values, so no action is skipped")
	default:
		heads, err := s.Heads(d.basis.Releases())
		if err != nil {
			return err
		}
		own.Actions = reconcile.StillFinished(d.basis, start.Steps, heads)
		resume.Finished = own.Actions
		say("resuming the unfinished deploy of the same source")
		if undone := len(earlier.Actions) - len(own.Actions); undone > 0 {
			say(fmt.Sprintf("%d of its finished actions will run again, as a chart before them is undone or has changed", undone))
		}
	}
	d.work.Steps.Deploy.Resume = resume
	return nil
}

// identify returns the record by which a later deploy recognises the source, and the key for the digests of its actions' inputs.
func (d *Prepared) identify(s *session.Session) (*events.Resumable, home.DigestKey, error) {
	key, err := d.resumeKey(s)
	if err != nil {
		return nil, nil, err
	}
	content, err := sourceContent(d.loaded)
	if err != nil {
		return nil, nil, err
	}
	bound, err := pbkdf2.Key(sha256.New, key.Sum(content), []byte("decklog resume "+s.Key.Slug()), stretchRounds, sha256.Size)
	return &events.Resumable{Key: idOf(key), Source: home.DigestKey(bound).Sum([]byte("source"))}, bound, err
}

func idOf(key home.DigestKey) string { return key.Short("resume key", nil) }

// resumeKey returns a key that other homes have too, and that reading the package secret or the events does not give:
// the one that the user has set, or else a secret of the cluster's or of the account's. The home's own is the last resort.
// A deploy that resumes another takes that one's key, if it can.
func (d *Prepared) resumeKey(s *session.Session) (home.DigestKey, error) {
	sources := []func() (string, error){
		func() (string, error) { return os.Getenv(home.DigestKeyVariable), nil }, s.SharedSecret, s.AccountSecret,
		func() (string, error) {
			key, err := s.Caller.Home.DigestKey(s.Ctx)
			return string(key), err
		},
	}
	var best home.DigestKey
	var failure error
	for _, source := range sources {
		text, err := source()
		if failure = err; err != nil || text == "" {
			continue // no deploy fails for want of a key that can be shared
		}
		key, earlier := home.DigestKey(text), d.basis.Resumable
		if !d.opts.Resume || earlier == nil || earlier.Key == idOf(key) {
			return key, nil
		} else if best == nil {
			best = key
		}
	}
	if best == nil {
		return nil, failure
	}
	return best, nil
}

// sourceContent returns all that makes a source the same. It holds secrets.
func sourceContent(pkg *spec.Package) ([]byte, error) {
	content := struct {
		Files, Built string
		Selected     []string
		Variables    map[string]string
	}{Files: pkg.Definition.Digest, Variables: pkg.Scope.Contents()}
	if pkg.Built != nil {
		content.Built = pkg.Built.Digest
	}
	for _, component := range pkg.Components {
		if component.Selected {
			content.Selected = append(content.Selected, component.Name)
		}
	}
	return json.Marshal(content)
}

// resumedActions lists, for a dry run, what becomes of each action that an earlier deploy has finished.
func (d *Prepared) resumedActions() (entries []DryRunEntry) {
	resume := d.work.Steps.Deploy.Resume
	for _, planned := range d.work.Plan.Start.Steps {
		if !resume.HasFinished(planned.ID) {
			continue
		}
		entry := DryRunEntry{Action: "skip", Component: planned.Component, Step: planned.ID, Why: "the unfinished deploy has finished " + planned.ID}
		switch {
		case !resume.MaySkip(planned):
			entry.Action, entry.Why = "run", planned.ID+" runs again, as its output is not on record"
		case len(resume.OutputsRead(*planned.Action)) > 0 || planned.Action.Template:
			entry.Why += "; it runs again if an action before it gives another output"
		}
		entries = append(entries, entry)
	}
	return entries
}
