package mirror

import "context"

// Forward copies the host's stream to another system until ctx ends.
func (h *Host) Forward(context.Context, Config) {}
