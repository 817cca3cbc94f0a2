package rt

import (
	"syscall"

	"hoist/translate/rt/sys"
)

const (
	saSiginfo   = 4
	saRestorer  = 0x04000000
	saOnStack   = 0x08000000
	saRestart   = 0x10000000
	saNoDefer   = 0x40000000
	saResetHand = 0x80000000
)

// faultSignals are those by which the processor ends a program.
const faultSignals sys.Signals = 1<<(syscall.SIGSEGV-1) | 1<<(syscall.SIGBUS-1) | 1<<(syscall.SIGFPE-1) | 1<<(syscall.SIGILL-1)

// FaultHandler and SignalReturn are the addresses of two thunks, which the linker fills in.
var FaultHandler, SignalReturn sys.Addr

// actions are those that the program believes it has, for the signals that the runtime sees first.
var actions [sys.LastSignal + 1]sys.Action

func catchFaults() {
	for signal := range syscall.Signal(sys.LastSignal) {
		if faultSignals.Has(signal) {
			sys.SetAction(signal, nil, &actions[signal])
			interpose(signal)
		}
	}
}

// isInterposed reports whether the runtime sees a signal first: a fault, a trap once it steps, a
// cancellation, or one whose handler the kernel might put on the runtime's signal stack.
func isInterposed(signal syscall.Signal, a *sys.Action) bool {
	return faultSignals.Has(signal) || signal == syscall.SIGTRAP && trapsCaught ||
		a.HasHandler() && (isCancellation(signal) || a.Flags&saOnStack != 0 && !process.hasGo)
}

// interpose installs the action that stands for the program's. It keeps the program's flags and
// mask, so that the kernel builds the very frame that the program's handler expects.
func interpose(signal syscall.Signal) {
	a := actions[signal]
	if isInterposed(signal, &a) {
		if !a.HasHandler() {
			a = sys.Action{Flags: saRestorer | saOnStack | saRestart, Restorer: SignalReturn}
		}
		if faultSignals.Has(signal) {
			// The thread's own stack may be exhausted, and no other handler may run on this one.
			a.Flags, a.Mask = a.Flags|saOnStack, sys.AllSignals
		}
		a.Handler, a.Flags = FaultHandler, a.Flags&^saResetHand|saSiginfo
	}
	sys.SetAction(signal, &a, nil)
}

// changeAction stands in for sigaction.
func changeAction(r *Regs) sys.Result {
	signal, old := syscall.Signal(int32(r.DI)), sys.At[sys.Action](sys.Addr(r.DX))
	call := *r
	var given sys.Action
	if r.SI != 0 && sys.ReadableAs[sys.Action](sys.Addr(r.SI)) {
		given = *sys.At[sys.Action](sys.Addr(r.SI))
		given.Mask, call.SI = kernelMask(given.Mask), sys.Ptr(&given)
	}
	result := call.syscall()
	if result.Failed() {
		return result
	}
	if r.DX != 0 {
		if old.Handler == FaultHandler {
			*old = actions[signal]
		}
		old.Mask = programMask(old.Mask)
	}
	// The child of a vfork resets handlers before exec. It shares our memory, but not our actions.
	if r.SI != 0 && isInterposed(signal, &given) && sys.Pid() == process.pid {
		sys.SetAction(signal, nil, &actions[signal])
		interpose(signal)
	}
	return result
}

// revealIgnored tells the kernel which of the caught signals the program ignores, since exec
// passes that on. It returns them, to be caught again if exec fails.
func revealIgnored() (revealed sys.Signals) {
	for signal := range syscall.Signal(sys.LastSignal) {
		var current sys.Action
		if actions[signal].Handler != sys.IgnoreHandler {
			continue
		}
		if sys.SetAction(signal, nil, &current); current.Handler == FaultHandler {
			sys.SetAction(signal, &actions[signal], nil)
			revealed |= sys.Only(signal)
		}
	}
	return revealed
}

func catchAgain(revealed sys.Signals) {
	for signal := range syscall.Signal(sys.LastSignal) {
		if revealed.Has(signal) {
			interpose(signal)
		}
	}
}
