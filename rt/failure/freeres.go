package failure

import (
	"syscall"

	"hoist/abi"
	"hoist/internal/sys"
	"hoist/rt/self"
	"hoist/rt/signals"
	"hoist/rt/stack"
)

// The C and C++ libraries keep blocks of their own, such as the buffers of stdio, and each has a
// function that frees them for leak checkers. Those also flush streams, and may free what other
// threads are using, so they run only in a temporary copy of the process.

// Releasing is set in that copy.
var Releasing bool

// exitIfReleasing ends that copy silently if it meets an error.
func exitIfReleasing() {
	if Releasing {
		sys.Exit(abi.OwnFailure)
	}
}

// releaseLibraryBlocks calls those functions. It runs in the copy.
func releaseLibraryBlocks() (askedLibc bool) {
	Releasing = true
	sys.CloseFrom(0)
	v := &self.Process.Options.Valgrind
	if !v.On || v.FreeCxx {
		callFromC("_ZN9__gnu_cxx9__freeresEv")
	}
	return v.On && !v.FreeLibc || callFromC("__libc_freeres")
}

// callFromC calls the C functions of a name by running them as signal handlers, since the runtime has
// no other way to call C.
func callFromC(name string) (found bool) {
	const signal = syscall.SIGUSR1
	for _, m := range stack.Modules() {
		if m.Header() == nil {
			continue
		}
		for _, fn := range m.Header().Functions() {
			if m.Header().NameOf(fn) == name {
				sys.SetAction(signal, &sys.Action{Handler: m.Header().Loaded(fn.Start), Flags: signals.SaRestorer, Restorer: signals.SignalReturn}, nil)
				sys.SetMask(sys.AllSignals &^ (sys.Only(signal) | sys.Only(syscall.SIGALRM) | signals.Faults))
				sys.Call(syscall.SYS_TKILL, sys.Tid(), uintptr(signal))
				found = true
				break
			}
		}
	}
	return found
}
