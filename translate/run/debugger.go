package run

import (
	"os"
	"strconv"
	"strings"
)

// UnderDebugger reports whether gdb or lldb has started this process.
func UnderDebugger() bool {
	parent, err := os.ReadFile("/proc/" + strconv.Itoa(os.Getppid()) + "/comm")
	return err == nil && (strings.HasPrefix(string(parent), "gdb") || strings.HasPrefix(string(parent), "lldb"))
}
