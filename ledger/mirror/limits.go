package mirror

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/decklog/decklog/ledger/mirror/internal/wait"
)

// errUnsuitable is wrapped when only a change to the stream's settings can make it keep the events.
var errUnsuitable = errors.New("the stream " + Stream + " does not keep the events")

// checkSuitable refuses a stream that cannot be published to, however few the events.
func checkSuitable(c jetstream.StreamConfig) error {
	if c.NoAck {
		return fmt.Errorf("%w: no_ack is set, so it never says that it has stored one; unset that", errUnsuitable)
	}
	return checkRetention(c)
}

func checkRetention(c jetstream.StreamConfig) error {
	if c.Retention == jetstream.LimitsPolicy {
		return nil
	}
	return fmt.Errorf("%w: its retention is %s, so they go once they are consumed; create it anew with retention limits",
		errUnsuitable, strings.ToLower(c.Retention.String()))
}

// evictions lists the settings by which a stream drops its older messages. A
// limit that refuses new messages is not one of them.
func evictions(c jetstream.StreamConfig) (settings []string) {
	if c.MaxAge > 0 {
		settings = append(settings, fmt.Sprint("max_age is ", c.MaxAge))
	}
	if c.MaxMsgs > 0 && c.Discard == jetstream.DiscardOld {
		settings = append(settings, fmt.Sprint("max_msgs is ", c.MaxMsgs))
	}
	if c.MaxBytes > 0 && c.Discard == jetstream.DiscardOld {
		settings = append(settings, fmt.Sprint("max_bytes is ", c.MaxBytes))
	}
	if c.MaxMsgsPerSubject > 0 && !c.DiscardNewPerSubject {
		settings = append(settings, fmt.Sprint("max_msgs_per_subject is ", c.MaxMsgsPerSubject))
	}
	return settings
}

// risks names the settings by which a stream can lose events that it has acknowledged, or is empty.
func risks(c jetstream.StreamConfig) string {
	settings := evictions(c)
	if c.Storage == jetstream.MemoryStorage {
		settings = append(settings, "storage is memory")
	}
	if c.SubjectTransform != nil {
		settings = append(settings, "subject_transform stores them under "+c.SubjectTransform.Destination)
	}
	return strings.Join(settings, ", ")
}

// warnOfRisks gives notice of a stream's risks, once for each connection.
func (m *Mirror) warnOfRisks(ctx context.Context, c jetstream.StreamConfig) {
	settings := risks(c)
	if settings == "" {
		return
	}
	m.warning.Do(func() {
		wait.Notify(ctx, "warning: the stream "+Stream+" at "+m.Server()+" can lose events: "+settings)
	})
}
