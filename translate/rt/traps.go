package rt

import (
	"syscall"

	"hoist/translate/rt/step"
	"hoist/translate/rt/sys"
	"hoist/translate/rt/watch"
)

// trapsCaught is set at the first single step. From then on the runtime sees SIGTRAP first.
var trapsCaught bool

// catchTraps is for the thread whose turn it is to step.
func catchTraps() {
	var current sys.Action
	if sys.SetAction(syscall.SIGTRAP, nil, &current); current.Handler != FaultHandler {
		trapsCaught, actions[syscall.SIGTRAP] = true, current
		interpose(syscall.SIGTRAP)
	}
}

// stepped handles a trap, and reports whether a single step of the runtime's has caused it.
func stepped(context *sys.Context) bool {
	purpose := step.Current()
	if purpose != step.BadWrite || !keepStepping(context) {
		endStep(context)
	}
	return purpose != step.None
}

// endStep ends the thread's stepping, if it steps.
func endStep(context *sys.Context) {
	switch step.Current() {
	case step.CodeWrite:
		watch.Stepped(context)
	case step.BadWrite:
		stepping.damage.mend()
		step.End(context)
	}
}

// trapsAreFree reports whether no SIGTRAP waits for the program, and no debugger would take one for
// its own. Signals must be blocked.
func trapsAreFree() bool {
	var pending sys.Signals
	if sys.Call(syscall.SYS_RT_SIGPENDING, sys.Ptr(&pending), 8); pending&(1<<(syscall.SIGTRAP-1)) != 0 {
		return false
	}
	const longest = 64 << 10
	reporting.lock.Lock()
	status, _ := reporting.shelf.Read("/proc/thread-self/status\x00", longest)
	untraced := false
	for line, rest := "", status; rest != "" && !untraced; untraced = line == "TracerPid:\t0" {
		line, rest, _ = sys.Cut(rest, '\n')
	}
	reporting.shelf.Drop(status)
	reporting.lock.Unlock()
	return untraced
}
