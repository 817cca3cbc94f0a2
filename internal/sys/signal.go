package sys

import (
	"syscall"
)

// LastSignal is the highest number of a signal.
const LastSignal = 64

// Signals is a set of signals as the kernel takes it.
type Signals uint64

// AllSignals holds every signal.
const AllSignals = ^Signals(0)

// Only returns the set of one signal.
func Only(signal syscall.Signal) Signals { return 1 << (uint(signal-1) % LastSignal) }

// Has reports whether a signal is in the set.
func (s Signals) Has(signal syscall.Signal) bool { return signal != 0 && s&Only(signal) != 0 }

// SetMask replaces the calling thread's blocked signals and returns the old set.
func SetMask(blocked Signals) (old Signals) {
	const setMask = 2
	Call(syscall.SYS_RT_SIGPROCMASK, setMask, Ptr(&blocked), Ptr(&old), 8)
	return old
}

// An Action is the kernel's struct sigaction.
type Action struct {
	Handler  Addr
	Flags    uintptr
	Restorer Addr
	Mask     Signals
}

// SIG_DFL and SIG_IGN.
const (
	DefaultHandler Addr = 0
	IgnoreHandler  Addr = 1
)

// HasHandler reports whether the action is to call a function.
func (a *Action) HasHandler() bool { return a.Handler > IgnoreHandler }

// An AltStack is the kernel's stack_t.
type AltStack struct {
	Base  Addr
	Flags int32
	Size  uintptr
}

// StackDisabled is the flag of an AltStack that stands for none.
const StackDisabled = 2

// Holds reports whether a stack pointer lies on the stack.
func (s *AltStack) Holds(sp Addr) bool { return uintptr(sp-s.Base-1) < s.Size }

// SetAction is sigaction. Either pointer may be nil.
func SetAction(signal syscall.Signal, new, old *Action) {
	Call(syscall.SYS_RT_SIGACTION, uintptr(signal), Ptr(new), Ptr(old), 8)
}
