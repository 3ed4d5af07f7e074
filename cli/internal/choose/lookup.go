package choose

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/team"
	"github.com/decklog/decklog/ledger/mirror"
)

const (
	// CheckTimeoutFlag names the flag that says how long a query waits for the cluster.
	CheckTimeoutFlag = "check-timeout"
	// DefaultCheckTimeout is the most that a silent cluster adds to a query of the home.
	DefaultCheckTimeout = time.Second
	// absenceLasts is how long a query trusts that a cluster has no stream, to spare a login. The team may install the chart at any time.
	absenceLasts = time.Hour
)

// lookup says how to look for the team's stream in a cluster.
type lookup int

const (
	lookNot lookup = iota
	// lookBriefly is for where the home can answer, and no stream is expected.
	lookBriefly
	lookFully
)

// lookupSigns is what is known of a cluster before it is contacted.
type lookupSigns struct {
	// remembered is what the home found when it last looked.
	remembered team.Presence
	// onRecord is set if the home's ledger knows the cluster, and plugin if logging in may need a person.
	onRecord, plugin bool
	// recent is set if that look was within absenceLasts, and report if the answer is for others to rely on.
	recent, report bool
	// insists is set if the command waits for the cluster anyway, and declines if it was told not to ask it.
	insists, declines bool
}

func (signs lookupSigns) lookup() lookup {
	switch {
	case signs.insists, signs.remembered == team.Present:
		return lookFully
	case signs.remembered == team.Absent && (signs.plugin && signs.recent && !signs.report || signs.declines):
		return lookNot
	case signs.onRecord && !signs.plugin:
		return lookBriefly
	}
	return lookFully
}

// findMirror returns the shared mirror. If found is set beside an error, there is one, and it cannot be read.
func (s *Scope) findMirror() (config mirror.Config, found bool, err error) {
	ctx := s.App.MirrorContext()
	if s.App.NATS.Shared() {
		return s.App.SharedMirror(ctx)
	}
	c, err := cluster.Locate(s.App.Access)
	if err != nil && s.App.Given.Context != "" { // it may be a cluster's name, as the current context's history has it
		current := s.App.Access
		current.Context = ""
		config, found, err = s.App.FindHistory(ctx, current)
		if !found {
			err = nil
		}
		return config, found, err
	} else if err != nil {
		return config, false, nil // the home's reader reports it, if it needs the kubeconfig
	}
	timeout, given := s.checkTimeout()
	known, _ := s.inHome(c.Target) // the home's reader reports damage
	memory := s.App.RecallStream(c)
	signs := lookupSigns{
		recent: time.Since(memory.Looked) < absenceLasts, report: s.isReport(),
		remembered: memory.Presence, onRecord: known != nil, plugin: c.UsesPlugin(),
		insists: s.Refresh || given && timeout > 0 || s.Gate && !given, declines: given && timeout <= 0,
	}
	switch signs.lookup() {
	case lookNot:
		return config, false, nil
	case lookBriefly:
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, DefaultCheckTimeout, NoAnswer(DefaultCheckTimeout))
		defer cancel()
	case lookFully:
	}
	config, found, err = s.App.SharedMirror(ctx)
	s.Unanswered, s.LoggedIn = context.Cause(ctx), found && err == nil
	if !found && err != nil {
		s.aside = ", and " + err.Error()
		if errors.Is(err, mirror.ErrForbidden) && known != nil {
			s.App.Progress.Notice("This is from this home's ledger alone: " + err.Error())
		}
	}
	return config, found, err
}

// NoAnswer returns the error for a cluster that has used up the time of --check-timeout.
func NoAnswer(timeout time.Duration) error {
	return fmt.Errorf("no answer within %s; --check-timeout waits longer", timeout)
}

// checkTimeout returns the value of --check-timeout, if the command line gives one.
func (s *Scope) checkTimeout() (timeout time.Duration, given bool) {
	timeout, err := s.App.Flags.GetDuration(CheckTimeoutFlag)
	return timeout, err == nil && s.App.Flags.Changed(CheckTimeoutFlag)
}

// patience is how long a mirror or a cluster may take to answer at all.
func (s *Scope) patience() time.Duration {
	if timeout, given := s.checkTimeout(); given {
		return max(timeout, team.Promptly)
	}
	return team.Promptly
}
