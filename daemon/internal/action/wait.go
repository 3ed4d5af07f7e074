package action

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/decklog/decklog/daemon/internal/retry"
	"github.com/decklog/decklog/events"
)

const (
	defaultWaitLimit = 5 * time.Minute
	pollInterval     = 250 * time.Millisecond
	probeTimeout     = 5 * time.Second
)

// probe is one thing to wait for.
type probe struct {
	// goal completes "waiting for ...".
	goal string
	// try returns what is in the way, or nil.
	try func(context.Context) error
}

func newProbe(w events.Wait, connect Connect) (probe, error) {
	switch {
	case w.Network != nil:
		n := *w.Network
		return probe{n.Protocol + "://" + n.Address, func(ctx context.Context) error { return probeNetwork(ctx, n) }}, nil
	case w.Cluster != nil:
		return clusterProbe(*w.Cluster, connect)
	}
	return probe{}, errors.New("the wait has neither cluster nor network")
}

// Wait polls until a wait action's condition holds. It tells waiting what it
// waits for, and what is in the way.
func Wait(ctx context.Context, a events.Action, connect Connect, waiting func(string)) error {
	probe, err := newProbe(*a.Wait, connect)
	if err != nil {
		return err
	}
	ctx, cancel := limit(ctx, cmp.Or(a.TimeLimit(), defaultWaitLimit))
	defer cancel()

	obstacle := "no answer"
	polling := retry.Policy{First: pollInterval, Longest: pollInterval, Notify: func(err error, _ time.Duration) {
		obstacle = err.Error()
		waiting(probe.goal + " (" + obstacle + ")")
	}}
	err = polling.Do(ctx, func() error {
		ctx, cancel := context.WithTimeout(ctx, probeTimeout)
		defer cancel()
		return probe.try(ctx)
	})
	if err != nil {
		return fmt.Errorf("%w: %s", context.Cause(ctx), obstacle)
	}
	return nil
}

func probeNetwork(ctx context.Context, w events.NetworkWait) error {
	if w.Protocol == "tcp" {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", w.Address)
		if err != nil {
			return err
		}
		return conn.Close()
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, w.Protocol+"://"+w.Address, nil)
	if err != nil {
		return err
	}
	req.Close = true
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if want := cmp.Or(w.Code, http.StatusOK); resp.StatusCode != want {
		return fmt.Errorf("the status is %d, not %d", resp.StatusCode, want)
	}
	return nil
}
