package failure

import (
	"syscall"

	"hoist/abi"
	"hoist/internal/sys"
	"hoist/rt/signals"
	"hoist/rt/stack"
)

// The C and C++ libraries keep blocks of their own, such as the buffers of stdio, and each has a
// function that frees them for the sake of tools. Those also flush streams, and may free what other
// threads are using, so they run only in a copy of the process that the search then throws away.

// Releasing is set in that copy.
var Releasing bool

// exitIfReleasing ends the copy in silence, when it has met an error.
func exitIfReleasing() {
	if Releasing {
		sys.Exit(abi.OwnFailure)
	}
}

// releaseLibraryBlocks is the copy's work.
func releaseLibraryBlocks() (askedLibc bool) {
	Releasing = true
	sys.CloseFrom(0)
	callFromC("_ZN9__gnu_cxx9__freeresEv")
	return callFromC("__libc_freeres")
}

// callFromC calls the functions of a name as handlers of a signal, which spares the runtime a way to call C.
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
