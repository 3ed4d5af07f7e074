// Package pack compresses consecutive events into the body of one message, and gives their bytes back exactly.
// docs/reference/formats.md describes the format, which streams keep for ever: neither it nor the dictionary may change.
//
// Hashes, UIDs and numbers are most of what differs between events, and zstd does poorly on them amid text.
// So they are moved out of the text, which leaves a skeleton that mostly repeats itself and the dictionary.
package pack

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/hex"
	"errors"
	"strconv"
	"strings"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/decklog/decklog/events"
)

// MaxSize bounds the events of a pack together, with a line break after each.
const MaxSize = events.MaxSize - 4<<10

// ErrMalformed is returned for a body that is no pack, or that unpacks to more than [MaxSize].
var ErrMalformed = errors.New("the packed events cannot be read")

// The bytes that stand for a value in the skeleton. JSON has no such byte of its own.
const (
	endOfPart = iota
	markNumber
	markUID
	markDigest
	// markAgain is an id that has come before. Its number says how far that is from the id used last.
	markAgain
	// markPrev is the hash of the line before.
	markPrev
)

const (
	uidSize    = 16
	digestSize = sha256.Size
)

//go:embed dictionary.txt
var dictionaryText string

const dictionaryID = 1

func dictionary() []byte {
	return []byte(strings.NewReplacer("<1>", "\x01", "<2>", "\x02", "<3>", "\x03", "<4>", "\x04", "<5>", "\x05").Replace(dictionaryText))
}

// Their options are constant, so neither can fail.
var (
	compressor = sync.OnceValue(func() *zstd.Encoder {
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedBetterCompression),
			zstd.WithWindowSize(1<<20), zstd.WithLowerEncoderMem(true), zstd.WithAllLitEntropyCompression(true), zstd.WithEncoderDictRaw(dictionaryID, dictionary()))
		return encoder
	})
	decompressor = sync.OnceValue(func() *zstd.Decoder {
		// A value of one digit takes three bytes in the parts.
		decoder, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(3*MaxSize), zstd.WithDecoderDictRaw(dictionaryID, dictionary()))
		return decoder
	})
)

// Fits reports whether an event can be in a pack.
func Fits(event []byte) bool {
	return len(event) > 0 && len(event) < MaxSize && !bytes.ContainsFunc(event, func(r rune) bool { return r < ' ' })
}

// Pack returns the body for some events that each [Fits], and that are within [MaxSize] together.
func Pack(stored [][]byte) []byte {
	s := splitter{places: map[string]int{}}
	for _, event := range stored {
		s.add(event)
	}
	var body []byte
	// Each part is a frame, so that it gets a code of its own.
	for _, part := range [][]byte{append(s.skeleton, endOfPart), append(s.numbers, endOfPart), s.ids} {
		body = compressor().EncodeAll(part, body)
	}
	return body
}

// splitter divides events into the three parts of a pack.
type splitter struct {
	skeleton, numbers, ids []byte
	// places has the position of each id among them all, and last is that of the one used last.
	places map[string]int
	last   int
	prev   string
}

func (s *splitter) add(event []byte) {
	for rest := event; len(rest) > 0; {
		rest = rest[s.take(rest):]
	}
	s.skeleton = append(s.skeleton, '\n')
	s.prev = events.Hash(event)
}

// take deals with the start of a text, and returns the length of that. Values start only after punctuation.
func (s *splitter) take(text []byte) int {
	var before byte
	if len(s.skeleton) > 0 {
		before = s.skeleton[len(s.skeleton)-1]
	}
	if before == ':' || before == '"' {
		if word := leading(text, "0123456789abcdef-"); s.addID(word) {
			return len(word)
		}
	}
	if digits := leading(text, "0123456789"); len(digits) > 0 && (before == ':' || before == '.') {
		s.addNumber(markNumber, string(digits))
		return len(digits)
	}
	s.skeleton = append(s.skeleton, text[0])
	return 1
}

// leading returns the start of a text that has only the bytes of an alphabet.
func leading(text []byte, alphabet string) []byte {
	for i, b := range text {
		if strings.IndexByte(alphabet, b) < 0 {
			return text[:i]
		}
	}
	return text
}

func (s *splitter) addNumber(mark byte, number string) {
	s.skeleton = append(s.skeleton, mark)
	s.numbers = append(append(s.numbers, number...), ' ')
}

// addID takes a word if that is a UID or a digest.
func (s *splitter) addID(word []byte) bool {
	if len(word) < 2*uidSize {
		return false
	}
	text := string(word)
	id, err := hex.DecodeString(strings.ReplaceAll(text, "-", ""))
	switch {
	case err != nil, len(id) != uidSize && len(id) != digestSize, spell(id) != text:
		return false
	case text == s.prev:
		s.skeleton = append(s.skeleton, markPrev)
	case s.repeat(text):
	case len(id) == uidSize:
		s.skeleton = append(s.skeleton, markUID)
		s.ids = append(s.ids, id...)
	default:
		s.skeleton = append(s.skeleton, markDigest)
		s.ids = append(s.ids, id...)
	}
	return true
}

// repeat takes an id that has come before. It reports false for a new one, and gives that its place.
func (s *splitter) repeat(text string) bool {
	place, known := s.places[text]
	if known {
		s.addNumber(markAgain, strconv.Itoa(place-s.last))
	} else {
		place = len(s.places)
		s.places[text] = place
	}
	s.last = place
	return known
}

// spell returns the text of a UID or a digest.
func spell(id []byte) string {
	text := hex.EncodeToString(id)
	if len(id) != uidSize {
		return text
	}
	return text[:8] + "-" + text[8:12] + "-" + text[12:16] + "-" + text[16:20] + "-" + text[20:]
}
