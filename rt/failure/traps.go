package failure

import (
	"syscall"

	"hoist/internal/sys"
	"hoist/rt/step"
	"hoist/rt/watch"
)

// Stepped handles a trap, and reports whether a single step of the runtime's has caused it.
func Stepped(context *sys.Context) bool {
	purpose := step.Current()
	if purpose != step.BadWrite || !keepStepping(context) {
		EndStep(context)
	}
	return purpose != step.None
}

// EndStep ends the thread's stepping, if it steps.
func EndStep(context *sys.Context) {
	switch step.Current() {
	case step.CodeWrite:
		watch.Stepped(context)
	case step.BadWrite:
		stepping.damage.mend()
		step.End(context)
	}
}

// trapsAreFree reports whether the runtime can use SIGTRAP: none is pending for the program, and no
// debugger would intercept one. Signals must be blocked.
func trapsAreFree() bool {
	var pending sys.Signals
	if sys.Call(syscall.SYS_RT_SIGPENDING, sys.Ptr(&pending), 8); pending&(1<<(syscall.SIGTRAP-1)) != 0 {
		return false
	}
	const longest = 64 << 10
	reporting.lock.Lock()
	status, _ := reporting.files.Read("/proc/thread-self/status\x00", longest)
	untraced := false
	for line, rest := "", status; rest != "" && !untraced; untraced = line == "TracerPid:\t0" {
		line, rest, _ = sys.Cut(rest, '\n')
	}
	reporting.files.Drop(status)
	reporting.lock.Unlock()
	return untraced
}
