package tree

import (
	"os"
	"runtime"

	"github.com/spf13/cobra"
)

// heapFloor is how much garbage may gather beyond Go's own allowance. That is the size of the live heap, which
// starts so small that a large chart's deploy would spend a fifth of its CPU on collecting.
const heapFloor = 32 << 20

// withHeapFloor has a command run under [heapFloor], unless the user has tuned the collector.
func withHeapFloor(command *cobra.Command) *cobra.Command {
	run := command.RunE
	command.RunE = func(running *cobra.Command, args []string) error {
		if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
			defer runtime.KeepAlive(make([]byte, heapFloor)) // it counts as live, and takes no memory as it is never written
		}
		return run(running, args)
	}
	return command
}
