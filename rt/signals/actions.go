// Package signals lets the runtime see faults first, while the program sees the actions, masks and
// signal stacks that it would natively.
package signals

import (
	"syscall"

	"hoist/internal/sys"
	"hoist/rt/self"
	"hoist/rt/shadow"
)

const (
	saSiginfo   = 4
	SaRestorer  = 0x04000000
	saOnStack   = 0x08000000
	saRestart   = 0x10000000
	saNoDefer   = 0x40000000
	saResetHand = 0x80000000
)

// Faults are those by which the processor ends a program.
const Faults sys.Signals = 1<<(syscall.SIGSEGV-1) | 1<<(syscall.SIGBUS-1) | 1<<(syscall.SIGFPE-1) | 1<<(syscall.SIGILL-1)

// FaultHandler and SignalReturn are the addresses of two thunks, which the linker fills in.
var FaultHandler, SignalReturn sys.Addr

// Actions are those that the program believes it has, for the signals that the runtime sees first.
var Actions [sys.LastSignal + 1]sys.Action

// harmless are the standard signals that do not end a process, or cannot be caught.
const harmless sys.Signals = 1<<(syscall.SIGKILL-1) | 1<<(syscall.SIGCHLD-1) | 1<<(syscall.SIGCONT-1) | 1<<(syscall.SIGSTOP-1) |
	1<<(syscall.SIGTSTP-1) | 1<<(syscall.SIGTTIN-1) | 1<<(syscall.SIGTTOU-1) | 1<<(syscall.SIGURG-1) | 1<<(syscall.SIGWINCH-1)

// Ends reports whether the runtime is to see a signal end the process, so as to end Valgrind's log. Go's
// runtime forwards signals to whatever handler it finds, and the kernel spares the first process.
func Ends(signal syscall.Signal) bool {
	p := &self.Process
	return p.Options.Valgrind.On && 0 < signal && signal <= syscall.SIGSYS && !harmless.Has(signal) && !p.HasGo && p.Pid != 1
}

func CatchFaults() {
	for signal := range syscall.Signal(sys.LastSignal) {
		if Faults.Has(signal) || Ends(signal) {
			sys.SetAction(signal, nil, &Actions[signal])
			interpose(signal)
		}
	}
}

// isInterposed reports whether the runtime sees a signal first: a fault, a trap once it steps, a
// cancellation, one that Ends, one whose handler the kernel might put on the runtime's signal stack, or any
// that has a handler while definedness is tracked.
func isInterposed(signal syscall.Signal, a *sys.Action) bool {
	return Faults.Has(signal) || signal == syscall.SIGTRAP && trapsCaught ||
		Ends(signal) && (a.Handler == sys.DefaultHandler || a.HasHandler() && a.Flags&saResetHand != 0) ||
		a.HasHandler() && (IsCancellation(signal) || shadow.Enabled || a.Flags&saOnStack != 0 && !self.Process.HasGo)
}

// interpose installs the action that stands for the program's. It keeps the program's flags and
// mask, so that the kernel builds the very frame that the program's handler expects.
func interpose(signal syscall.Signal) {
	a := Actions[signal]
	if isInterposed(signal, &a) {
		if !a.HasHandler() {
			a = sys.Action{Flags: SaRestorer | saOnStack | saRestart, Restorer: SignalReturn}
		}
		if Faults.Has(signal) || Ends(signal) && Actions[signal].Handler == sys.DefaultHandler {
			// The thread's own stack may be exhausted, and no other handler may run on this one.
			a.Flags, a.Mask = a.Flags|saOnStack, sys.AllSignals
		}
		a.Handler, a.Flags = FaultHandler, a.Flags&^saResetHand|saSiginfo
	}
	sys.SetAction(signal, &a, nil)
}

// ChangeAction stands in for sigaction.
func ChangeAction(r *self.Regs) sys.Result {
	signal, old := syscall.Signal(int32(r.DI)), sys.At[sys.Action](sys.Addr(r.DX))
	call := *r
	var given sys.Action
	if r.SI != 0 && sys.ReadableAs[sys.Action](sys.Addr(r.SI)) {
		given = *sys.At[sys.Action](sys.Addr(r.SI))
		given.Mask, call.SI = kernelMask(given.Mask), sys.Ptr(&given)
	}
	result := call.Syscall()
	if result.Failed() {
		return result
	}
	if r.DX != 0 {
		if old.Handler == FaultHandler {
			*old = Actions[signal]
		}
		old.Mask = ProgramMask(old.Mask)
	}
	// The child of a vfork resets handlers before exec. It shares our memory, but not our actions.
	if r.SI != 0 && isInterposed(signal, &given) && sys.Pid() == self.Process.Pid {
		sys.SetAction(signal, nil, &Actions[signal])
		interpose(signal)
	}
	return result
}

// RevealIgnored tells the kernel which of the caught signals the program ignores, since exec
// passes that on. It returns them, to be caught again if exec fails.
func RevealIgnored() (revealed sys.Signals) {
	for signal := range syscall.Signal(sys.LastSignal) {
		var current sys.Action
		if Actions[signal].Handler != sys.IgnoreHandler {
			continue
		}
		if sys.SetAction(signal, nil, &current); current.Handler == FaultHandler {
			sys.SetAction(signal, &Actions[signal], nil)
			revealed |= sys.Only(signal)
		}
	}
	return revealed
}

func CatchAgain(revealed sys.Signals) {
	for signal := range syscall.Signal(sys.LastSignal) {
		if revealed.Has(signal) {
			interpose(signal)
		}
	}
}

// trapsCaught is set at the first single step. From then on the runtime sees SIGTRAP first.
var trapsCaught bool

// CatchTraps makes the runtime see SIGTRAP first. Only the stepping thread may call it.
func CatchTraps() {
	var current sys.Action
	if sys.SetAction(syscall.SIGTRAP, nil, &current); current.Handler != FaultHandler {
		trapsCaught, Actions[syscall.SIGTRAP] = true, current
		interpose(syscall.SIGTRAP)
	}
}
