package helm

import (
	"sync"

	"github.com/decklog/decklog/daemon/internal/parallel"
	"github.com/decklog/decklog/events"
)

// ReleasesAtOnce bounds the memory that Helm's records of large charts take.
const ReleasesAtOnce = 4

// ReadEach asks a question of each of some releases, a few at a time.
func ReadEach[T any](releases []events.Release, read func(events.Release) (T, error)) (map[events.Release]T, error) {
	var mu sync.Mutex
	all := map[events.Release]T{}
	err := parallel.Each(ReleasesAtOnce, releases, func(_ int, release events.Release) error {
		answer, err := read(release)
		if err != nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		all[release] = answer
		return nil
	})
	return all, err
}
