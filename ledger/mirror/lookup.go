package mirror

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
)

const (
	// lookupsAtOnce is how many requests for single messages share a round trip.
	lookupsAtOnce = 128
	// lookupCost is about how many messages a scan reads in the time of one such request.
	lookupCost = 6
)

// MessagesAt returns the messages at some positions, which are in order. It leaves out those that the stream has lost.
func (s Snapshot) MessagesAt(ctx context.Context, positions []uint64) ([]Message, error) {
	if n := len(positions); n > scanMessages && positions[n-1]-positions[0] < uint64(n*lookupCost) {
		return s.pick(ctx, positions)
	}
	found := make([]Message, len(positions))
	requests, ctx := errgroup.WithContext(ctx)
	requests.SetLimit(lookupsAtOnce)
	for i, position := range positions {
		requests.Go(func() error {
			return s.mirror.retryDuringElection(ctx, func() error {
				msg, err := s.mirror.messageAt(ctx, position)
				if msg != nil {
					found[i] = Message{Position: position, subject: msg.Subject, body: msg.Data}
				}
				return err
			})
		})
	}
	err := requests.Wait()
	return slices.DeleteFunc(found, func(msg Message) bool { return msg.Position == 0 }), s.mirror.explain(err)
}

// pick scans the stream from the first of some positions to the last.
func (s Snapshot) pick(ctx context.Context, positions []uint64) (found []Message, err error) {
	for msg, err := range s.Messages(ctx, positions[0]-1, Filter{}) {
		if err != nil {
			return nil, err
		}
		if _, wanted := slices.BinarySearch(positions, msg.Position); wanted {
			found = append(found, msg)
		}
		if msg.Position >= positions[len(positions)-1] {
			break
		}
	}
	return found, nil
}
