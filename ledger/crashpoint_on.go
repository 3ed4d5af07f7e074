//go:build crashpoints

package ledger

import (
	"net/http"
	"os"

	"github.com/decklog/decklog/events"
)

// The process asks the test at $DECKLOG_CRASHPOINTS for leave to go on, so that it can be stopped right there.
func init() {
	if test := os.Getenv("DECKLOG_CRASHPOINTS"); test != "" {
		crashpoint = func(side string, first events.Type) {
			if answer, err := http.Get(test + "/" + side + "/" + string(first)); err == nil {
				_ = answer.Body.Close()
			}
		}
	}
}
