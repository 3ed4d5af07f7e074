package team

import (
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"github.com/decklog/decklog/events"
)

// Presence says whether a place had a stream.
type Presence string

// The results of looking for a stream. The zero Presence is that of a place where the home has never looked.
const (
	Present Presence = "present"
	Absent  Presence = "absent"
	// Unknown means that the home has had events for the place, and has never got an answer.
	Unknown Presence = "unknown"
)

// refreshAfter spares a command the write of a memory that has not changed.
const refreshAfter = time.Minute

// Memory is what a home found when it last looked for a stream at a place.
type Memory struct {
	Presence Presence `json:"presence"`
	// Name is that of the stream, if there was one.
	Name string `json:"name,omitempty"`
	// Looked is when that was, to within refreshAfter.
	Looked time.Time `json:"looked"`

	// file holds the memory. It is empty if there is no home.
	file string
}

// Recall returns what the home in homeDir remembers of a cluster's state namespace. It contacts nobody.
func Recall(homeDir string, target events.Target, stateNamespace string) Memory {
	if homeDir == "" {
		return Memory{}
	}
	m := Memory{file: filepath.Join(homeDir, "team", placeID(target, stateNamespace)+".json")}
	if text, err := os.ReadFile(m.file); err != nil || json.Unmarshal(text, &m) != nil {
		return Memory{file: m.file}
	}
	return m
}

// expectsStream reports whether events may be waiting for a stream at the place.
func (m Memory) expectsStream() bool { return m.Presence == Present || m.Presence == Unknown }

// placeID is known without contacting the cluster.
func placeID(target events.Target, stateNamespace string) string {
	return events.Hash([]byte(target.Endpoint + "/" + stateNamespace))[:16]
}

// replace stores another memory of the same place, if the home exists and can be written. Otherwise the next command looks again.
func (m Memory) replace(next Memory) {
	next.Looked = time.Now()
	unchanged := next.Presence == m.Presence && next.Name == m.Name && next.Looked.Sub(m.Looked).Abs() < refreshAfter
	text, err := json.Marshal(next)
	if err != nil || unchanged || m.file == "" {
		return
	}
	dir := filepath.Dir(m.file)
	_ = os.Mkdir(dir, 0o700)
	_ = renameio.WriteFile(m.file, text, 0o600, renameio.WithTempDir(dir))
}
