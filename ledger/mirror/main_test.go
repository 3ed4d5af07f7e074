package mirror_test

import (
	"testing"

	"github.com/decklog/decklog/ledger/mirror/internal/mirrortest"
)

func TestMain(m *testing.M) { mirrortest.Main(m) }
