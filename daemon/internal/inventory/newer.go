package inventory

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/projector"
	"github.com/decklog/decklog/projector/secret"
)

// Secrets is the package secrets of some namespaces at one time.
type Secrets struct {
	asked time.Time
	items []corev1.Secret
}

// ReadSecrets makes one try at each namespace. With a name, it reads only those of the packages that have it.
func ReadSecrets(ctx context.Context, clients *cluster.Clients, namespaces []string, name string) (Secrets, error) {
	all := Secrets{asked: time.Now()}
	for _, namespace := range namespaces {
		list, err := clients.Core.CoreV1().Secrets(namespace).List(ctx, Selection{Package: name}.options())
		if err != nil {
			return Secrets{}, err
		}
		all.items = append(all.items, list.Items...)
	}
	return all, nil
}

// Unreadable returns an error that names each secret which is mangled, or which a newer decklog wrote.
func (s Secrets) Unreadable() (all error) {
	for i := range s.items {
		_, err := secret.Decode(&s.items[i])
		all = errors.Join(all, err)
	}
	return all
}

// Newer returns, for each selected package of which a ledger lacks the latest, what its
// secret says, or nil if that has gone. The ledger is read last, so its own deploys never look like another's.
func (s Secrets) Newer(ctx context.Context, h *home.Home, f projector.Filter) (map[events.Key]*secret.Stored, error) {
	newer := map[events.Key]*secret.Stored{}
	err := h.Ledger.View(ctx, func(v *ledger.View) error {
		known, err := projector.Summaries(v, f)
		if err != nil {
			return err
		}
		changing := map[events.Key]bool{}
		for _, p := range known {
			changing[p.Key] = p.Current.After(s.asked) && p.Current.Before(time.Now())
			if p.Live && !p.Unfinished && !p.Key.Local() && !changing[p.Key] {
				newer[p.Key] = nil
			}
		}
		for i := range s.items {
			stored, err := secret.Decode(&s.items[i])
			if errors.Is(err, secret.ErrMangled) {
				continue
			} else if err != nil {
				return err
			}
			key := stored.Package.Key
			key.Cluster = f.Cluster
			if !f.Matches(key) || changing[key] {
				continue
			}
			p, err := h.Peek(v, key)
			if err != nil {
				return err
			}
			newer[key] = stored
			if known, err := BuildsOn(v, p, &s.items[i], stored); err != nil {
				return err
			} else if known {
				delete(newer, key)
			}
		}
		return nil
	})
	return newer, err
}

// BuildsOn reports whether a package's state has all that its secret says. A secret is this
// ledger's own if the event that it names is in this ledger: a stale copy of the ledger lacks that event.
func BuildsOn(v *ledger.View, p *projector.Package, current *corev1.Secret, stored *secret.Stored) (bool, error) {
	head := stored.Package.Head
	switch {
	case stored.IsAdopted(p.Adopted):
		return true, nil
	case stored.Package.Ledger == "":
		return lostItsNote(p, current), nil
	case !p.Live() && !p.Unprojected, head.Seq == 0, head.Seq > v.Head().Seq:
		return false, nil
	}
	e, err := v.Event(head.Seq)
	return err == nil && e.Head() == head && e.Key == p.Key, err
}

// lostItsNote reports whether a secret that passes for Zarf's is only this
// ledger's own, with decklog's key mangled.
func lostItsNote(p *projector.Package, current *corev1.Secret) bool {
	want, _, err := secret.EncodeOver(p, current)
	return err == nil && p.Live() && p.Adopted == "" && secret.SameRecord(current, want)
}
