package pack

import (
	"bytes"
	"strconv"

	"github.com/decklog/decklog/events"
)

// Unpack returns the events in a body, or [ErrMalformed].
func Unpack(body []byte) (stored [][]byte, err error) {
	content, err := decompressor().DecodeAll(body, nil)
	parts := bytes.SplitN(content, []byte{endOfPart}, 3)
	if err != nil || len(parts) < 3 {
		return nil, ErrMalformed
	}
	j := joiner{numbers: parts[1], ids: parts[2], room: MaxSize}
	for line := range bytes.Lines(parts[0]) {
		event, ok := j.join(bytes.TrimSuffix(line, []byte("\n")))
		if !ok {
			return nil, ErrMalformed
		}
		stored = append(stored, event)
	}
	return stored, nil
}

// joiner undoes what a [splitter] did.
type joiner struct {
	// numbers and ids are what is left of those parts.
	numbers, ids []byte
	// spelled has the ids so far, and last is the position of the one used last.
	spelled []string
	last    int
	prev    string
	// room is what is left of [MaxSize].
	room int
}

// join returns the event for a line of the skeleton.
func (j *joiner) join(line []byte) (event []byte, ok bool) {
	event = make([]byte, 0, 2*len(line))
	start := 0
	for i, b := range line {
		if b > markPrev {
			continue
		}
		value := j.value(b)
		event = append(append(event, line[start:i]...), value...)
		start = i + 1
		if value == "" || len(event) > j.room {
			return nil, false
		}
	}
	event = append(event, line[start:]...)
	j.room -= len(event) + 1
	j.prev = events.Hash(event)
	return event, j.room >= 0 && len(event) > 0
}

// value returns the text that a mark stands for, or "" if the parts have none.
func (j *joiner) value(mark byte) string {
	switch mark {
	case markNumber:
		return j.number()
	case markUID:
		return j.id(uidSize)
	case markDigest:
		return j.id(digestSize)
	case markAgain:
		distance, err := strconv.Atoi(j.number())
		j.last += distance
		if err != nil || j.last < 0 || j.last >= len(j.spelled) {
			return ""
		}
		return j.spelled[j.last]
	}
	return j.prev
}

func (j *joiner) number() string {
	number, rest, _ := bytes.Cut(j.numbers, []byte(" "))
	j.numbers = rest
	return string(number)
}

func (j *joiner) id(size int) string {
	if len(j.ids) < size {
		return ""
	}
	j.last = len(j.spelled)
	j.spelled = append(j.spelled, spell(j.ids[:size]))
	j.ids = j.ids[size:]
	return j.spelled[j.last]
}
