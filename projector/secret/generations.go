package secret

import (
	"encoding/json"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"
	corev1 "k8s.io/api/core/v1"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

const (
	// generationsKey holds the good generations as JSON, compressed, since they differ little.
	generationsKey = "decklog.generations"
	// The oldest generations are left out until the rest is within both limits.
	maxGenerationsText = 4 << 20
	maxGenerationsSize = 128 << 10
)

// Their options are constant, so neither can fail.
var (
	compressor = sync.OnceValue(func() *zstd.Encoder {
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20), zstd.WithLowerEncoderMem(true))
		return encoder
	})
	decompressor = sync.OnceValue(func() *zstd.Decoder {
		decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxGenerationsText))
		return decoder
	})
)

// Generations returns the good generations that a secret holds, oldest first, and whether it has
// a readable list, which may be empty. Their commands count as another machine's. The secret may be nil.
func Generations(s *corev1.Secret) (all []events.Generation, readable bool) {
	if s == nil {
		return nil, false
	}
	packed, present := s.Data[generationsKey]
	if len(packed) == 0 {
		return nil, present
	}
	text, err := decompressor().DecodeAll(packed, nil)
	if err != nil || json.Unmarshal(text, &all) != nil {
		return nil, false
	}
	for i := range all {
		all[i].Definition = all[i].Definition.WithForeign(true)
	}
	return all, true
}

// AddGenerations gives a secret that [Encode] made as many of the newest generations as fit.
// Their images, which a rollback does not need, go before any generation does.
func AddGenerations(s *corev1.Secret, all []events.Generation) error {
	all = slices.Clone(all)
	for i := range all {
		all[i].Definition = all[i].Definition.WithForeign(false) // so that every ledger writes the same
	}
	for hasImages := true; len(all) > 0; hasImages = false {
		text, err := json.Marshal(all)
		if err != nil {
			return err
		}
		if len(text) <= maxGenerationsText && add(s, compressor().EncodeAll(text, nil)) {
			return nil
		}
		if hasImages {
			dropImages(all)
		} else {
			all = all[1:]
		}
	}
	s.Data[generationsKey] = []byte{}
	return nil
}

// dropImages gives some generations copies of their components without images.
func dropImages(all []events.Generation) {
	for i := range all {
		bare := (&projector.Package{Record: events.Record{Components: all[i].Components}}).Clone()
		for _, chart := range bare.Charts() {
			chart.Images = nil
		}
		all[i].Components = bare.Components
	}
}

// CopyGenerations gives a secret that [Encode] made the generations of another, and reports whether they fit.
func CopyGenerations(s, from *corev1.Secret) bool { return add(s, from.Data[generationsKey]) }

// add leaves half of the secret's room free, so that Zarf can still write a larger record.
func add(s *corev1.Secret, generations []byte) bool {
	room := (corev1.MaxSecretSize - len(s.Data[dataKey]) - len(s.Data[noteKey])) / 2
	if len(generations) > min(room, maxGenerationsSize) {
		return false
	}
	s.Data[generationsKey] = generations
	return true
}

// unknownGenerations returns those of a secret that a package will lack once it has adopted the secret's record.
func unknownGenerations(p *projector.Package, stored *Stored) []events.Generation {
	current := stored.Package.Generation
	return slices.DeleteFunc(slices.Clone(stored.Generations), func(g events.Generation) bool {
		known := slices.ContainsFunc(p.Good, func(good projector.Generation) bool { return good.Is(g) })
		return g.Number > current || g.Number < current && known && p.FirstDeployed.Equal(stored.Package.FirstDeployed)
	})
}
