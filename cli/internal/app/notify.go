package app

import (
	"os"
	"sync"
)

// NotifyVariable stands in for the daemon's --notify.
const NotifyVariable = "DECKLOG_NOTIFY_URL"

// TakeNotifyURL returns the value of [NotifyVariable]. The first call removes the variable from the environment,
// so that the secret reaches no action, login plugin or automatic daemon.
var TakeNotifyURL = sync.OnceValue(func() string {
	url := os.Getenv(NotifyVariable)
	_ = os.Unsetenv(NotifyVariable) // it fails only for a malformed name
	return url
})
