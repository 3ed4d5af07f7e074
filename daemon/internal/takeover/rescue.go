package takeover

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/badinput"
	"github.com/decklog/decklog/daemon/internal/engine"
	"github.com/decklog/decklog/daemon/internal/helm"
	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/daemon/internal/redact"
	"github.com/decklog/decklog/daemon/internal/session"
	"github.com/decklog/decklog/daemon/internal/site"
	"github.com/decklog/decklog/events"
)

// Rescue is a release's newest revision as it was found, and what became of it.
type Rescue struct {
	Release  events.Release
	Revision int
	Chart    string
	Status   string
	Since    time.Time
	// Author is the operation that wrote it, and empty if a tool other than decklog did.
	Author string
	// Marked is set once it has been marked failed.
	Marked bool
}

// RescueRelease marks a release's newest revision failed, if that is unfinished and
// confirm returns nil. Only a person can know that its writer is gone.
func RescueRelease(ctx context.Context, c session.Caller, at *site.Site, name events.Release, confirm func(Rescue) error) (Rescue, error) {
	clients, err := at.Connect(ctx, cluster.Options{})
	if err != nil {
		return Rescue{}, err
	}
	client := helm.New(helm.Config{Clients: clients, Redactor: &redact.Redactor{}}).Records()
	newest, err := client.Newest(ctx, name)
	if err != nil {
		return Rescue{}, badinput.Mark(err)
	}
	found := Rescue{Release: name, Revision: newest.Revision.Number, Chart: newest.Chart, Status: newest.Status, Since: newest.Since, Author: newest.Author}
	if !events.Unfinished(found.Status) {
		return found, nil
	}
	if err := refuseOwn(ctx, c, found); err != nil {
		return found, err
	}
	if err := confirm(found); err != nil {
		return found, err
	}

	id, key := session.NewID(), name.Key(at.ID)
	if _, err := c.Writer().Record(ctx, key, home.Always(id, events.RescueRequested{
		Origin: events.Origin{KubernetesUser: clients.WhoAmI(ctx), CIRun: c.CIRun}, Target: at.Target,
		Release: name, Revision: newest.Revision, Status: found.Status, Since: found.Since,
	})); err != nil {
		return found, err
	}
	end := events.RescueFinished{Release: name, Revision: newest.Revision, Outcome: events.Succeeded}
	failure := client.MarkFailed(ctx, newest, fmt.Sprintf("Marked failed by %s with decklog, as it was left %s", c.Actor, found.Status))
	found.Marked = failure == nil
	if !found.Marked {
		end.Outcome, end.Message = events.Failed, new(redact.Redactor).Message(failure.Error())
		failure = fmt.Errorf("revision %d of release %s was not marked failed: %w", found.Revision, name, engine.WithText(failure, end.Message))
	}
	_, err = c.Writer().Record(ctx, key, home.Always(id, end))
	return found, errors.Join(failure, err)
}

// refuseOwn refuses to rescue a revision whose operation is open in this home, as recovery ends that as a whole.
func refuseOwn(ctx context.Context, c session.Caller, found Rescue) error {
	key, own, err := c.Home.PackageOf(ctx, found.Author)
	if err != nil || !own {
		return err
	}
	switch closed, err := c.Home.Closed(ctx, found.Author); {
	case err != nil, closed:
		return err
	case c.Home.Owned(key):
		return fmt.Errorf("release %s is not stuck: package %s is at work on it, and %w; `decklog cancel %[2]s` stops that", found.Release, key.Package, session.ErrOwned)
	}
	return badinput.Errorf("release %s was left %s by package %s; `decklog recover %[3]s` ends that operation as a whole", found.Release, found.Status, key.Package)
}
