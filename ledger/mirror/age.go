package mirror

import (
	"context"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// EndAgo returns the position at which the stream ended some time before the snapshot, or 0 if it had no message then.
// The server's clock dates both the messages and the snapshot, so it is compared with no other machine's.
func (s Snapshot) EndAgo(ctx context.Context, age time.Duration) (uint64, error) {
	info := s.stream.CachedInfo()
	then := info.TimeStamp.Add(-age)
	switch {
	case info.TimeStamp.IsZero(): // a server before 2.10 does not say
		return s.End(), nil
	case s.Empty(), !info.State.FirstTime.Before(then):
		return 0, nil
	case info.State.LastTime.Before(then):
		return s.End(), nil
	}
	config := jetstream.ConsumerConfig{
		DeliverPolicy: jetstream.DeliverByStartTimePolicy, OptStartTime: &then, FilterSubject: allSubjects,
		AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true, Replicas: 1,
		InactiveThreshold: within(consumerLifetime, info.Config.ConsumerLimits.InactiveThreshold),
	}
	consumer, err := request(ctx, s.mirror, func(ctx context.Context) (jetstream.Consumer, error) { return s.stream.CreateConsumer(ctx, config) })
	if err != nil {
		return 0, s.mirror.explain(err)
	}
	return consumer.CachedInfo().Delivered.Stream, nil
}
